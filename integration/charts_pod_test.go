package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/tools/sandbox"
)

// runPod plays the kubelet for a chart's pod: it runs the binary with the pod's arguments,
// files and ServiceAccount, moves its ports to loopback, and waits until its probes pass.
func (p *packaging) runPod(t *testing.T, cluster *sandbox.Cluster, name, binary string) {
	t.Helper()
	set := deployed(t, cluster, addOnNamespace, name).Spec
	pod := set.Template.Spec
	container := pod.Containers[0]
	var replacements []string
	addresses := map[string]string{}
	for _, port := range container.Ports {
		address, err := p.box.FreeAddress()
		must(t, err)
		addresses[port.Name] = address
		replacements = append(replacements, fmt.Sprint("=:", port.ContainerPort), "="+address)
	}
	for i, mount := range container.VolumeMounts {
		if i < len(pod.Volumes) {
			must(t, equal("the volume", pod.Volumes[i].Name, mount.Name))
			replacements = append(replacements, mount.MountPath, project(t, cluster, pod.Volumes[i].Projected))
		} else {
			must(t, equal("the claim", set.VolumeClaimTemplates[0].Name, mount.Name))
			replacements = append(replacements, mount.MountPath, p.StateDir("claim"))
		}
	}
	cmd := p.box.Command(binary)
	for _, variable := range container.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+strings.NewReplacer(replacements...).Replace(variable.Value))
	}
	for _, arg := range container.Args {
		if arg = strings.NewReplacer(replacements...).Replace(arg); strings.Contains(arg, "-address") && !strings.Contains(arg, "=127.0.0.1:") {
			t.Fatalf("%s is none of the pod's ports", arg)
		}
		cmd.Args = append(cmd.Args, arg)
	}
	cmd.Env = append(cmd.Env, "KUBECONFIG="+accountKubeconfigFile(t, cluster, addOnNamespace, pod.ServiceAccountName))
	process, err := p.box.Run("pod-"+name, cmd)
	must(t, err)
	supervise(t, process)

	urls := []string{addresses["metrics"] + "/metrics"}
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		urls = append(urls, addresses[probe.HTTPGet.Port.StrVal]+probe.HTTPGet.Path)
	}
	for _, url := range urls {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+url, nil)
		must(t, err)
		eventually(t, func() error {
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			return equal(url, response.StatusCode, http.StatusOK)
		})
	}
}

// project writes a volume's ConfigMaps and Secrets to a folder, and returns that.
func project(t *testing.T, cluster *sandbox.Cluster, volume *corev1.ProjectedVolumeSource) string {
	t.Helper()
	dir := t.TempDir()
	for _, source := range volume.Sources {
		var (
			configMap corev1.ConfigMap
			secret    corev1.Secret
		)
		if source.ConfigMap != nil {
			must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: addOnNamespace, Name: source.ConfigMap.Name}, &configMap))
		} else {
			must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: addOnNamespace, Name: source.Secret.Name}, &secret))
		}
		for name, content := range configMap.Data {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		for name, content := range secret.Data {
			must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
	}
	return dir
}

func accountKubeconfig(t *testing.T, cluster *sandbox.Cluster, namespace, name string) []byte {
	t.Helper()
	kubeconfig, err := cluster.ServiceAccountKubeconfig(t.Context(), name, namespace, name)
	must(t, err)
	return kubeconfig
}

func accountKubeconfigFile(t *testing.T, cluster *sandbox.Cluster, namespace, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(path, accountKubeconfig(t, cluster, namespace, name), 0o600))
	return path
}
