# Set your controller to stream request bodies of 2 GiB, and not to log paths: an invitation's
# path holds its secret.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
spec:
  tls:
    - hosts: [scores.example.org]
      secretName: bratscore-tls
  rules:
    - host: scores.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: api
                port: {name: http}
