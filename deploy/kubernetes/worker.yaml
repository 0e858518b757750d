apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:  # scaling.yaml sets the replicas
  selector:
    matchLabels: {app: bratscore, role: worker}
  template:
    metadata:
      labels: {app: bratscore, role: worker}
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
      initContainers:
        - name: migrate
          image: bratscore
          args: [migrate]
          envFrom:
            - configMapRef: {name: bratscore}
            - secretRef: {name: bratscore}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      containers:
        - name: worker
          image: bratscore
          args: [worker, --processes, "2"]  # by default it would count all the node's cores
          envFrom:
            - configMapRef: {name: bratscore}
            - secretRef: {name: bratscore}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
          resources:
            requests: {cpu: "2", memory: 2Gi, ephemeral-storage: 12Gi}
            limits: {memory: 6Gi}
          startupProbe:
            exec: {command: [python, /app/bin/healthcheck.py]}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 60
          livenessProbe:
            exec: {command: [python, /app/bin/healthcheck.py]}
            timeoutSeconds: 10
