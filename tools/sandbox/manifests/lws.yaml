apiVersion: config.lws.x-k8s.io/v1alpha1
kind: Configuration
webhook: {host: 127.0.0.1, port: {{.WebhookPort}}, certDir: {{printf "%q" .CertDir}}}
health: {healthProbeBindAddress: "{{.HealthAddress}}"}
metrics: {bindAddress: "0"}
leaderElection: {leaderElect: false}
internalCertManagement: {enable: false}
