# Never run by the project's tests. Settings go in .env; see docs/deployment.md.
services:
  carimbo:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 60s
    env_file: .env
    environment:
      DATABASE_URL: postgres://carimbo:${POSTGRES_PASSWORD:?set it in .env}@database/carimbo
      TRUSTED_PROXIES: 172.28.0.1 # a proxy on the host arrives through the network's gateway
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - files:/var/lib/carimbo
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:17 # no newer than the Dockerfile's pg_dump
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: carimbo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username carimbo
      interval: 5s
      retries: 12

networks:
  default:
    ipam:
      config:
        - subnet: 172.28.0.0/24
          gateway: 172.28.0.1

volumes:
  database:
  files:
