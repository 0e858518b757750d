# HTTPS in front of the API. Put DOMAIN=scores.example.org in .env, then: deploy/up -f deploy/tls.yml
services:
  proxy:
    image: ${CADDY_IMAGE:-caddy:2}
    environment:
      DOMAIN: ${DOMAIN:?put DOMAIN=your.host.name in .env}
    ports: ["${HTTP_ADDRESS:-80}:80", "${HTTPS_ADDRESS:-443}:443"]
    volumes: ["./deploy/Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    networks:
      edge:
        ipv4_address: ${EDGE_NETWORK:-10.213.77}.254
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: [no-new-privileges]
    restart: unless-stopped
    logging:
      options: {max-size: 20m, max-file: "5"}

  api:
    environment:
      BRATSCORE_PUBLIC_URL: https://${DOMAIN}
      BRATSCORE_TRUSTED_PROXIES: ${EDGE_NETWORK:-10.213.77}.254
    networks: [default, backend, edge]

  worker:
    environment:
      BRATSCORE_PUBLIC_URL: https://${DOMAIN}

networks:
  edge:
    ipam:
      config: [{subnet: "${EDGE_NETWORK:-10.213.77}.0/24"}]

volumes:
  certificates:
