# docker compose up --build --wait
# docker compose exec gateway countersign keys create alice --person --group finance
name: countersign

x-countersign: &countersign
  build: .
  entrypoint: [countersign]
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 12
  start_period: 30s

services:
  gateway:
    <<: *countersign
    command: [serve]
    environment:
      DATABASE_USER: gateway
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./deploy/countersign:/usr/local/bin/countersign:ro
      - ./deploy/countersign.yaml:/etc/countersign/countersign.yaml:ro
      - ./policies:/etc/countersign/policies:ro
      - gateway-password:/run/database:ro
      - gateway-data:/var/lib/countersign
    depends_on:
      migrate: { condition: service_completed_successfully }
      orders: { condition: service_healthy }
      kafka: { condition: service_started } # the relay waits for it
    healthcheck:
      <<: *health
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]
    stop_grace_period: 330s # drainTimeout, and time to seal and publish the last events
    restart: unless-stopped

  # The example agent. It has no published port: the way to it is through the gateway.
  orders:
    <<: *countersign
    entrypoint: [node, dist/examples/customer-service/serve-orders.js]
    environment:
      HOST: 0.0.0.0
      PORT: 9001
      GATEWAY_URL: http://127.0.0.1:8080
      GATEWAY_INTERNAL_URL: http://gateway:8080
    healthcheck:
      <<: *health
      test:
        - CMD
        - node
        - -e
        - "fetch('http://127.0.0.1:9001/.well-known/agent-card.json').then((r) => process.exit(r.ok ? 0 : 1))"
    restart: unless-stopped

  # Only this step has the owner's password. The gateway's own role cannot change or drop the log.
  migrate:
    <<: *countersign
    command: [migrate, --grant, gateway]
    environment:
      DATABASE_USER: postgres
    volumes:
      - ./deploy/countersign:/usr/local/bin/countersign:ro
      - ./deploy/countersign.yaml:/etc/countersign/countersign.yaml:ro
      - owner-password:/run/database:ro
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:18
    environment:
      POSTGRES_DB: countersign
      POSTGRES_PASSWORD_FILE: /run/owner/password
    # A failed statement can quote a message, so errors go to the gateway and not to this server's log.
    command: [postgres, -c, max_wal_size=2GB, -c, log_min_messages=log, -c, log_min_error_statement=panic]
    volumes:
      - ./deploy/gateway-role.sql:/docker-entrypoint-initdb.d/gateway-role.sql:ro
      - owner-password:/run/owner:ro
      - gateway-password:/run/gateway:ro
      - postgres-data:/var/lib/postgresql
    depends_on:
      passwords: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      # Over TCP, because the temporary server that runs the first set-up listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres, --dbname=countersign]
    restart: unless-stopped

  # Makes this installation's two database passwords, once.
  passwords:
    image: postgres:18
    network_mode: none
    entrypoint:
      - sh
      - -ec
      - |
        for file in /run/owner/password /run/gateway/password; do
          test -s $$file || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > $$file
        done
    volumes:
      - owner-password:/run/owner
      - gateway-password:/run/gateway

  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 3
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
    volumes:
      - kafka-data:/var/lib/kafka/data
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 15s
    restart: unless-stopped

volumes:
  gateway-data:
  gateway-password:
  kafka-data:
  owner-password:
  postgres-data:
