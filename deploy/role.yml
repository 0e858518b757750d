# What every container of the bratscore image shares. Services extend it.
services:
  role:
    image: ${BRATSCORE_IMAGE:-bratscore}
    env_file: [../.env]
    environment:
      BRATSCORE_DATABASE_URL: postgresql://bratscore:${POSTGRES_PASSWORD:?run deploy/up}@postgres/bratscore
      BRATSCORE_REDIS_URL: redis://:${REDIS_PASSWORD:?run deploy/up}@redis
      BRATSCORE_S3_URL: s3://bratscore
      BRATSCORE_S3_ENDPOINT: http://s3:8333
      BRATSCORE_S3_ACCESS_KEY: bratscore
      BRATSCORE_S3_SECRET_KEY: ${S3_SECRET_KEY:?run deploy/up}
    # While a server is down, its name must not be completed to some other host's.
    dns_search: [.]
    init: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    restart: unless-stopped
    stop_grace_period: 60s
    logging:
      options: {max-size: 20m, max-file: "5"}
