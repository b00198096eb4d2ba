listen: 0.0.0.0:8080
publicUrl: https://gateway.example.com
dataDir: /var/lib/countersign
database: ${DATABASE_URL}
policies: /etc/countersign-policies
metrics: { listen: "0.0.0.0:9464" }
# A `timeout` over 5m makes a stop take longer: raise terminationGracePeriodSeconds with it.
agents:
  orders: { url: "http://orders.agents.svc:9001" }
