package integration

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	yamlstream "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const (
	hubChart    = "../config/charts/runhub-hub"
	workerChart = "../config/charts/runhub-worker"
	// addOnNamespace is not the default one, so that a template which names that fails.
	addOnNamespace = "add-on"
	anyImage       = "--set=image=registry.invalid/runhub"
)

// packagingSuite takes one fleet from `runhub install` to the charts, and then to nothing. Each step
// needs those before it.
func packagingSuite(t *testing.T) {
	r := newScriptedRig(t).withKueue(t, "v1beta2")
	helm, err := r.box.Helm(t.Context())
	must(t, err)
	p := &packaging{rig: r, helmPath: helm}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the systemd unit", p.systemdUnit},
		{"the charts grant what install does", p.chartsMatchInstall},
		{"values", p.values},
		{"subjects", p.subjects},
		{"repeated installs", p.repeatedInstalls},
		{"uninstall keeps the history", p.uninstallKeepsHistory},
		{"the fleet package applies", p.fleetPackageApplies},
		{"the charts install", p.installCharts},
		{"the programs run as their pods would", p.smoke},
		{"forbidden requests", p.forbiddenRequests},
		{"the charts upgrade", p.upgradeCharts},
		{"the chart narrows the spoke's role", p.chartNarrows},
		{"the charts uninstall", p.uninstallCharts},
		{"backup and restore", p.backupAndRestore},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

type packaging struct {
	*rig
	helmPath string
	// finished is a run that the chart's hub recorded, and running a JobSet that it saw start.
	finished *v1alpha1.MLRun
	running  *jobset.JobSet
}

func (p *packaging) helm(cluster *sandbox.Cluster, args ...string) *exec.Cmd {
	return p.box.Command(p.helmPath, append([]string{"--kubeconfig", cluster.Kubeconfig, "--namespace", addOnNamespace}, args...)...)
}

func (p *packaging) cli(cluster *sandbox.Cluster, args ...string) *exec.Cmd {
	return p.box.Command(runhub, append([]string{"--kubeconfig", cluster.Kubeconfig}, args...)...)
}

// refused runs a command that has to fail, and to say why.
func refused(t *testing.T, cmd *exec.Cmd, why ...string) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err == nil {
		t.Fatalf("%s succeeded:\n%s", cmd, out)
	}
	wantText(t, string(out), why...)
}

// printedObjects returns the manifests that a command prints, by kind and name.
func printedObjects(t *testing.T, cmd *exec.Cmd) map[string]*unstructured.Unstructured {
	t.Helper()
	objects := map[string]*unstructured.Unstructured{}
	for documents := yamlstream.NewYAMLToJSONDecoder(strings.NewReader(output(t, cmd))); ; {
		object := &unstructured.Unstructured{}
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		if must(t, err); object.Object != nil {
			objects[object.GetKind()+"/"+object.GetName()] = object
		}
	}
}

func (p *packaging) systemdUnit(t *testing.T) {
	shipped, err := os.ReadFile("../config/systemd/runhub-hub.service")
	must(t, err)
	binary, err := filepath.Abs(runhub)
	must(t, err)
	unit := filepath.Join(t.TempDir(), "runhub-hub.service")
	must(t, os.WriteFile(unit, []byte(strings.ReplaceAll(string(shipped), "/usr/local/bin/runhub", binary)), 0o644))

	// An unknown key is only a warning, and the machine's own units may have some.
	if out := output(t, p.box.Command("systemd-analyze", "verify", unit)); strings.Contains(out, "runhub") {
		t.Errorf("systemd-analyze verify: %s", out)
	}
	output(t, p.box.Command("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)) // Of 100; it scores 11.

	_, command, _ := strings.Cut(string(shipped), "\nExecStart=")
	command, _, _ = strings.Cut(command, "$RUNHUB_FLAGS")
	wantText(t, output(t, p.box.Command(runhub, append(strings.Fields(command)[1:], "--help")...)), "runhub hub [flags]")
}

func (p *packaging) chartsMatchInstall(t *testing.T) {
	for _, tc := range []struct{ chart, values, flags string }{
		{hubChart, "", "manager"},
		{hubChart, "--set=subjects={b@x,a@x},kueueSecrets={b,a},config.kueue.namespace=k", "manager --subject=a@x --subject=b@x --kueue-secret=a,b --kueue-namespace=k"},
		{hubChart, "--set=recordSubmitter=true,subjects={a@x} --api-versions=admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy", "manager --record-submitter --subject=a@x"},
		{workerChart, "--set=subjects={a@x}", "worker --subject=a@x --repair=report"},
		{workerChart, "--set=spoke.repair=safe", "worker"},
		{workerChart, "--set=spoke.enabled=false,image=", "worker --without-spoke"},
	} {
		// YAML would take this namespace for a number.
		want := printedObjects(t, p.cli(p.Manager, strings.Fields("install --dry-run --namespace=123 "+tc.flags)...))
		delete(want, "Namespace/123")
		got := printedObjects(t, p.helm(p.Manager, append([]string{"template", tc.chart, "--namespace=123", anyImage}, strings.Fields(tc.values)...)...))
		for name, object := range got {
			if slices.Contains([]string{"Deployment", "StatefulSet", "Service", "PodDisruptionBudget"}, object.GetKind()) || name == "ConfigMap/runhub-hub" {
				delete(got, name)
			} else if object.GetKind() == "CustomResourceDefinition" && want[name] != nil {
				object.SetAnnotations(want[name].GetAnnotations())
			}
		}
		must(t, equal(tc.flags, got, want))
	}
}

func (p *packaging) values(t *testing.T) {
	refused(t, p.helm(p.Manager, "template", hubChart, anyImage, "--set=recordSubmitter=true"), "does not serve")
	shared := printedObjects(t, p.helm(p.Manager, "template", hubChart, anyImage, "--set=config.history.postgres.urlFile=url,secrets={postgres}"))
	must(t, equal("with PostgreSQL, the hubs have no claims", shared["Deployment/runhub-hub"] != nil && shared["StatefulSet/runhub-hub"] == nil, true))
	for _, chart := range []string{hubChart, workerChart} {
		output(t, p.helm(p.Manager, "lint", "--strict", chart, anyImage))
		refused(t, p.helm(p.Manager, "template", chart), "set image")
		for _, bad := range []string{"replica=2", "subjects={serviceAccount:a@x}", "subjects={system:anonymous}", "monitoring.kind=Other"} {
			refused(t, p.helm(p.Manager, "template", chart, anyImage, "--set", bad), "schema")
		}
		for image, want := range map[string]string{"r:5000/i": "r:5000/i:devel", "r/i:v1": "r/i:v1", "r/i@sha256:00": "r/i@sha256:00"} {
			wantText(t, output(t, p.helm(p.Manager, "template", chart, "--set=image="+image)), fmt.Sprintf("image: %q", want))
		}
		wantText(t, output(t, p.helm(p.Manager, "template", chart, anyImage, "--set=resources.limits.memory=1Gi")), "GOMEMLIMIT")
		for kind, endpoints := range map[string]string{"PodMonitor": "podMetricsEndpoints", "PodMonitoring": "endpoints"} {
			objects := printedObjects(t, p.helm(p.Manager, "template", chart, anyImage, "--set=monitoring.labels.team=ml,monitoring.kind="+kind))
			monitor := cmp.Or(objects[kind+"/runhub-hub"], objects[kind+"/runhub-spoke"], &unstructured.Unstructured{})
			_, scrapes, _ := unstructured.NestedSlice(monitor.Object, "spec", endpoints)
			must(t, equal(kind+" is labelled, and scrapes", monitor.GetLabels()["team"] == "ml" && scrapes, true))
		}
	}
}

func (p *packaging) fleetPackageApplies(t *testing.T) {
	// The namespace enforces the restricted level, about which a Deployment gets only a warning.
	p.kubectl(t, p.b, "apply", "--server-side", "--warnings-as-errors", "-f", "../config/fleet/members")
	p.spokeMayRepair(t, false, p.b, sandbox.HubNamespace)
	p.admitPod(t, p.b, sandbox.HubNamespace, "runhub-spoke")
	output(t, p.cli(p.b, "uninstall"))
}

// admitPod has the API server admit a Deployment's pod, and refuse it once it may gain privileges.
func (p *packaging) admitPod(t *testing.T, cluster *sandbox.Cluster, namespace, name string) {
	t.Helper()
	template := deployed(t, cluster, namespace, name).Spec.Template
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = namespace, name
	for _, claim := range deployed(t, cluster, namespace, name).Spec.VolumeClaimTemplates {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	must(t, cluster.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
	pod.Spec.Containers[0].SecurityContext = nil
	wantText(t, fmt.Sprint(cluster.Client.Create(t.Context(), pod, client.DryRunAll)), `violates PodSecurity "restricted`)
}

// deployed returns the hub's StatefulSet, or the spoke's Deployment in the form of one.
func deployed(t *testing.T, cluster *sandbox.Cluster, namespace, name string) *appsv1.StatefulSet {
	t.Helper()
	key, set, deployment := client.ObjectKey{Namespace: namespace, Name: name}, &appsv1.StatefulSet{}, &appsv1.Deployment{}
	if name == "runhub-hub" {
		must(t, cluster.Client.Get(t.Context(), key, set))
	} else {
		must(t, cluster.Client.Get(t.Context(), key, deployment))
		set.Spec.Template = deployment.Spec.Template
	}
	return set
}

// installCharts takes over the CRDs that `runhub uninstall` kept. The hub's chart is first that of the first release.
func (p *packaging) installCharts(t *testing.T) {
	for _, c := range p.Clusters() {
		must(t, c.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: addOnNamespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
		}}))
	}
	install := func(c *sandbox.Cluster, chart, values string) {
		output(t, p.helm(c, "upgrade", "--install", "runhub", chart, "--take-ownership", "--force-conflicts", anyImage, "--set", values))
	}
	install(p.a, workerChart, "spoke.repair=safe,spoke.repairNamespaces={a,b},spoke.sharedDomainKeys={pool},extraArgs={-v=1},nodeSelector.pool=system")
	install(p.b, workerChart, "spoke.enabled=false")
	install(p.Manager, "testdata/runhub-hub-d7d784e.tgz", "googleServiceAccount=hub@p.iam.gserviceaccount.com,kubeconfigSecret=workers,config.connections.probeInterval=1s,"+
		"config.workers[0].name=worker-a,config.workers[0].kubeconfig=worker-a,config.workers[1].name=worker-b,config.workers[1].kubeconfig=worker-b")
	output(t, p.helm(p.Manager, "upgrade", "runhub", hubChart, "--force-conflicts", "--reuse-values"))
	must(t, equal("what is left of the first release's hubs", p.kubectl(t, p.Manager, "get", "deployments", "-n", addOnNamespace, "-o", "name"), ""))
	p.admitPod(t, p.Manager, addOnNamespace, "runhub-hub")
	p.admitPod(t, p.a, addOnNamespace, "runhub-spoke")
	must(t, equal("hubs", *deployed(t, p.Manager, addOnNamespace, "runhub-hub").Spec.Replicas, 2))
	wantText(t, p.kubectl(t, p.Manager, "get", "-n", addOnNamespace, "serviceaccount/runhub-hub", "pdb/runhub-hub", "service/runhub-hub", "-o", "yaml"),
		"iam.gke.io/gcp-service-account: hub@p.iam.gserviceaccount.com")
}

func (p *packaging) smoke(t *testing.T) {
	kubeconfigs := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: addOnNamespace, Name: "workers"}, Data: map[string][]byte{}}
	for _, worker := range p.Workers {
		kubeconfigs.Data[worker.Name] = accountKubeconfig(t, worker, addOnNamespace, "runhub-hub")
	}
	must(t, p.Manager.Client.Create(t.Context(), kubeconfigs))
	p.runPod(t, p.Manager, "runhub-hub", runhub)
	p.runPod(t, p.a, "runhub-spoke", runhubSpoke)
	p.awaitWorker(t, p.a.Name, v1alpha1.ConditionSpokePresent, "Present")

	s := p.submit(t, p.newNamespace(t), "train")
	only := s.dispatch(p.a)
	eventually(t, func() error {
		var reports spokeapi.JobSetReportList
		must(t, p.a.Client.List(t.Context(), &reports, client.InNamespace(only.Namespace)))
		return equal("reports", len(reports.Items), 1)
	})
	s.complete(only)
	s.await(phase(v1alpha1.PhaseSucceeded), attempts(only))
	s.deleteOnManager()
	p.finished = s.await()

	s = p.submit(t, p.newNamespace(t), "endless")
	s.await(phase(v1alpha1.PhaseRunning), attempts(s.dispatch(p.b)))
	p.running = s.js
	eventually(t, func() error {
		out, _ := p.cli(p.Manager, "backup", filepath.Join(t.TempDir(), "backup"), "--state-dir", p.StateDir("claim")).CombinedOutput()
		return equal("the history on the claim", string(out), "Runs backed up: 2.\n")
	})
}

func (p *packaging) upgradeCharts(t *testing.T) {
	upgrade := func(chart, values string) string {
		// The CRDs that were taken over still have `runhub install` as a second manager.
		output(t, p.helm(p.Manager, "upgrade", "runhub", chart, "--force-conflicts", "--reuse-values", "--set", values))
		return fmt.Sprint(deployed(t, p.Manager, addOnNamespace, "runhub-hub").Spec.Template.Annotations)
	}
	before := fmt.Sprint(deployed(t, p.Manager, addOnNamespace, "runhub-hub").Spec.Template.Annotations)
	must(t, equal("a change of workers restarts the hubs", upgrade(hubChart, "config.workers[0].name=other") != before, false))

	// The next release's CRD differs.
	next := t.TempDir()
	must(t, os.CopyFS(next, os.DirFS(hubChart)))
	file := filepath.Join(next, "generated/manager/runhub.dev_mlruns.yaml")
	content, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, []byte(strings.Replace(string(content), "    categories:\n", "    categories:\n    - next\n", 1)), 0o644))
	must(t, equal("a change of retention restarts the hubs", upgrade(next, "config.retention=7d") != before, true))
	var crd apiextensionsv1.CustomResourceDefinition
	must(t, p.Manager.Client.Get(t.Context(), client.ObjectKey{Name: "mlruns.runhub.dev"}, &crd))
	must(t, equal("the CRD is upgraded", slices.Contains(crd.Spec.Names.Categories, "next"), true))
}

func (p *packaging) uninstallCharts(t *testing.T) {
	for i, c := range p.Clusters() {
		refusal, err := p.cli(c, "uninstall").CombinedOutput()
		must(t, equal("uninstall fails", err != nil, true))
		wantText(t, string(refusal), "nothing was changed", "`helm uninstall runhub --namespace "+addOnNamespace)

		// The advice is pasted into a shell whose current context is the next cluster.
		paste := p.box.Command("sh", "-ec", strings.Split(string(refusal), "`")[1])
		paste.Env = append(paste.Env, "KUBECONFIG="+p.Clusters()[(i+1)%len(p.Clusters())].Kubeconfig, "PATH="+filepath.Dir(p.helmPath)+":"+os.Getenv("PATH"))
		output(t, paste)
		must(t, equal("what Helm left", p.accessObjects(t, c), ""))
	}
	must(t, p.Manager.Client.Get(t.Context(), client.ObjectKeyFromObject(p.finished), &v1alpha1.MLRun{}))
	wantText(t, output(t, p.cli(p.a, "uninstall")), "jobsetreports.runhub.dev kept")
	wantText(t, p.kubectl(t, p.a, "get", "jobsetreports", "-n", p.finished.Namespace), "train")
}
