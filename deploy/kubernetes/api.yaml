apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 2
  selector:
    matchLabels: {app: bratscore, role: api}
  template:
    metadata:
      labels: {app: bratscore, role: api}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: scratch, emptyDir: {}}
      containers:
        - name: api
          image: bratscore
          args: [serve, --host, 0.0.0.0]  # migrates first; replicas take turns at that
          envFrom:
            - configMapRef: {name: bratscore}
            - secretRef: {name: bratscore}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          ports:
            - {name: http, containerPort: 8000}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 4Gi}
          # A wrong address or key stops a rollout here. A later outage hits every replica alike,
          # so it must not take them out: they still answer what they can, and say when to retry.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 100
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop:  # until the ingress has stopped sending requests here
              exec: {command: [sleep, "5"]}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app: bratscore, role: api}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: bratscore, role: api}
