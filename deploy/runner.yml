# Adds the runner, which starts participants' containers on this host's engine. Whoever controls
# the runner controls the host: read docs/containers.md first.
#
#   echo "DOCKER_GID=$(stat -c %g /var/run/docker.sock)" >> .env
#   deploy/up -f deploy/runner.yml
services:
  runner:
    extends: {file: deploy/role.yml, service: role}
    command: [runner]
    group_add: ["${DOCKER_GID:?set it to the group of /var/run/docker.sock}"]
    networks: [default, backend]
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      - runner-scratch:/scratch
    depends_on:
      migrate: {condition: service_completed_successfully}
      redis: {condition: service_started}
      s3: {condition: service_started}

volumes:
  runner-scratch:
