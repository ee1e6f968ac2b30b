# The sidecar as a service at http://piicrf:8471, for Kubernetes 1.30 or newer. Name your image below, then:
#   kubectl create secret generic piicrf --from-literal=token="$(openssl rand -hex 32)"
#   kubectl apply -f deploy/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: piicrf
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: piicrf}
  template:
    metadata:
      labels: {app.kubernetes.io/name: piicrf}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set PIICRF_ variables, which the sidecar reads as flags
      terminationGracePeriodSeconds: 190 # the pause, then the longest upload, wait and work: 5 + 30 + 30 + 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: piicrf
          image: registry.example.com/piicrf:1
          args: [serve, "--listen=:8471", --timeout=2m]
          env:
            - name: PIICRF_TOKEN
              valueFrom:
                secretKeyRef: {name: piicrf, key: token}
            - name: GOMAXPROCS # Go before 1.25 would count the node's CPUs
              valueFrom:
                resourceFieldRef: {resource: limits.cpu}
          ports:
            - {name: http, containerPort: 8471}
          resources: # the memory allows for a reload and the largest body
            requests: {cpu: "2", memory: 1Gi}
            limits: {cpu: "2", memory: 1Gi}
          startupProbe: # the port opens once the bundle has passed its self-test
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop: # SIGTERM closes the port at once, so the Service must drop the pod first
              sleep: {seconds: 5}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: piicrf
spec:
  selector: {app.kubernetes.io/name: piicrf}
  ports:
    - {name: http, port: 8471, targetPort: http}
