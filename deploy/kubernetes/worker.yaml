# Each pod enrols under its own name. KEDA sets the number of replicas.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: muster, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: muster, app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      # A Service's variables, such as MUSTER_PORT, would be taken for settings.
      enableServiceLinks: false
      # On SIGTERM a worker answers the requests in hand.
      terminationGracePeriodSeconds: 300
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: muster
          args: [worker, --processes, "1:2"]
          env:
            - {name: MUSTER_ORCHESTRATORS, value: "https://orchestrator.muster.svc:8143"}
            - {name: MUSTER_COMPILE_USER, value: muster-compile}
            - name: MUSTER_TOKEN
              valueFrom:
                secretKeyRef: {name: worker, key: token}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - {name: MUSTER_METRICS_LISTEN, value: "$(POD_IP):9143"}
          ports:
            - {name: metrics, containerPort: 9143}
          startupProbe:
            httpGet: {path: /live, port: metrics}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /live, port: metrics}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /ready, port: metrics}
            timeoutSeconds: 10
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 4Gi}
          # It is root only so that it can start and end compiles as another user, who can't read its keys.
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SETUID, SETGID, KILL, CHOWN]
          volumeMounts:
            - {name: state, mountPath: /var/lib/muster}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: state, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
