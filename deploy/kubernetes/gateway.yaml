apiVersion: v1
kind: Service
metadata:
  name: paribus
spec:
  selector: {app: paribus, part: gateway}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: paribus-gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app: paribus, part: gateway}
  template:
    metadata:
      labels: {app: paribus, part: gateway}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would be PARIBUS_* variables
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gateway
          image: paribus
          args: [gateway, --host, 0.0.0.0, --port, "8000"]
          envFrom:
            - configMapRef: {name: paribus}
            # The settings and credentials for MLflow and callbacks, which workers must not have.
            - secretRef: {name: paribus-integrations, optional: true}
          env:
            - name: PARIBUS_API_KEYS
              valueFrom: {secretKeyRef: {name: paribus, key: api-keys}}
            - name: PARIBUS_REDIS_URL
              valueFrom: {secretKeyRef: {name: paribus, key: redis-url}}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: paribus, key: writer-key-id}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: paribus, key: writer-secret}}
          ports: [{name: http, containerPort: 8000}]
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          # Not /readyz: while no worker is alive, a gateway still takes jobs and gives results.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            # Two tables of the largest size need this. For less, lower PARIBUS_MAX_UNPACKED_BYTES.
            limits: {cpu: "2", memory: 16Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {sizeLimit: 16Gi}}
        - {name: tmp, emptyDir: {sizeLimit: 8Gi}}
