listen: 0.0.0.0:8080
publicUrl: https://gateway.example.com
dataDir: /var/lib/countersign
database: ${DATABASE_URL}
policies: /etc/countersign-policies
metrics: { listen: "0.0.0.0:9464" }
# As long as the longest `timeout` of an agent, so that a rolling update cuts off no send.
drainTimeout: 5m
agents:
  orders: { url: "http://orders.agents.svc:9001" }
