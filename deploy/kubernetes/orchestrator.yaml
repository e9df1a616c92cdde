apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orchestrator
spec:
  replicas: 2
  serviceName: orchestrator
  podManagementPolicy: Parallel
  # After a rotation, the current keys are in these volumes and no longer in the Secret.
  volumeClaimTemplates:
    - metadata: {name: state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  selector:
    matchLabels: {app.kubernetes.io/name: muster, app.kubernetes.io/component: orchestrator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: muster, app.kubernetes.io/component: orchestrator}
    spec:
      automountServiceAccountToken: false
      # A Service's variables, such as MUSTER_PORT, would be taken for settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 8143
        runAsGroup: 8143
        fsGroup: 8143
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Replicas share the CA and the database. Each issues its own certificate, so its folder must be writable.
        - name: keys
          image: muster
          command:
            - sh
            - -ec
            - |
              [ ! -e /var/lib/muster/orchestrator/secrets.json ] || exit 0
              install -d -m 700 /var/lib/muster/orchestrator
              cd /etc/muster
              install -m 600 ca.pem ca-key.pem secrets.json /var/lib/muster/orchestrator
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/muster, readOnly: true}
            - {name: state, mountPath: /var/lib/muster}
      containers:
        - name: orchestrator
          image: muster
          args: [orchestrator, --config, /etc/muster/orchestrator.toml]
          env:
            - {name: MUSTER_STATE_DIR, value: /var/lib/muster/orchestrator}
          ports:
            - {name: fleet, containerPort: 8143}
            - {name: operators, containerPort: 8144}
          startupProbe:
            httpGet: {path: /live, port: operators, scheme: HTTPS}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /live, port: operators, scheme: HTTPS}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /ready, port: operators, scheme: HTTPS}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/muster, readOnly: true}
            - {name: state, mountPath: /var/lib/muster}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          secret: {secretName: orchestrator, defaultMode: 0440}
        - {name: tmp, emptyDir: {}}
---
# TLS ends in the pods, so whatever stands in front must pass TCP through.
apiVersion: v1
kind: Service
metadata:
  name: orchestrator
spec:
  type: LoadBalancer
  selector: {app.kubernetes.io/name: muster, app.kubernetes.io/component: orchestrator}
  ports:
    - {name: fleet, port: 8143, targetPort: fleet}
---
apiVersion: v1
kind: Service
metadata:
  name: operators
spec:
  selector: {app.kubernetes.io/name: muster, app.kubernetes.io/component: orchestrator}
  # The dashboard and the metrics are wanted most while the broker is away.
  publishNotReadyAddresses: true
  ports:
    - {name: operators, port: 8144, targetPort: operators}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: orchestrator
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: muster, app.kubernetes.io/component: orchestrator}
