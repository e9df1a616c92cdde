# It needs a RabbitMQ, a PostgreSQL, KEDA, and the three Secrets that docs/containers.md makes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: muster
resources:
  - orchestrator.yaml
  - worker.yaml
  - autoscaling.yaml
images:
  # Set newName to where you pushed the image of deploy/Containerfile.
  - name: muster
    newTag: 0.2.0
