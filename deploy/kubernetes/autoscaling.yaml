apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: broker
spec:
  secretTargetRef:
    - {parameter: host, name: keda, key: host}
    - {parameter: tls, name: keda, key: tls}
    - {parameter: ca, name: keda, key: ca}
---
# The queue that asks for the most pods wins. Each `value` is the number of waiting requests that earns one pod.
# They are named one by one, since a pattern would have the broker go through every node's queue at each poll.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef:
    name: worker
  minReplicaCount: 2
  maxReplicaCount: 20
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # A new worker starts with a cold cache, so keep them through a lull.
        scaleDown:
          stabilizationWindowSeconds: 600
  triggers:
    - type: rabbitmq
      metadata: {protocol: http, queueName: muster.compile.on-demand, mode: QueueLength, value: "50"}
      authenticationRef: {name: broker}
    - type: rabbitmq
      metadata: {protocol: http, queueName: muster.compile.scheduled, mode: QueueLength, value: "200"}
      authenticationRef: {name: broker}
    - type: rabbitmq
      metadata: {protocol: http, queueName: muster.compile.previews, mode: QueueLength, value: "200"}
      authenticationRef: {name: broker}
