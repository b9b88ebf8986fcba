package integration

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/tools/sandbox"
)

// cliUser is a person at a shell, with runhub and kubectl on PATH. Their kubeconfig has a context
// named after each cluster that they can reach, and the current one is the manager's.
type cliUser struct {
	*rig
	t               *testing.T
	bin, kubeconfig string
}

func (r *rig) newUser(t *testing.T, namespace string, kubeconfigs ...[]byte) *cliUser {
	t.Helper()
	merged := clientcmdapi.NewConfig()
	for _, content := range kubeconfigs {
		config, err := clientcmd.Load(content)
		must(t, err)
		maps.Copy(merged.Clusters, config.Clusters)
		maps.Copy(merged.AuthInfos, config.AuthInfos)
		maps.Copy(merged.Contexts, config.Contexts)
	}
	merged.CurrentContext, merged.Contexts[r.Manager.Name].Namespace = r.Manager.Name, namespace
	u := &cliUser{rig: r, t: t, bin: t.TempDir()}
	u.kubeconfig = writeKubeconfig(t, filepath.Join(u.bin, "kubeconfig"), merged)
	binary, err := filepath.Abs(runhub)
	must(t, err)
	for name, target := range map[string]string{"runhub": binary, "kubectl-runhub": binary, "kubectl_complete-runhub": binary, "kubectl": r.box.Kubectl()} {
		must(t, os.Symlink(target, filepath.Join(u.bin, name)))
	}
	return u
}

func (r *rig) newAdmin(t *testing.T, namespace string) *cliUser {
	t.Helper()
	var kubeconfigs [][]byte
	for _, c := range r.Clusters() {
		kubeconfigs = append(kubeconfigs, contentOf(t, c.Kubeconfig))
	}
	return r.newUser(t, namespace, kubeconfigs...)
}

// newViewer has the role view in one namespace, on the manager and on the given workers.
func (r *rig) newViewer(t *testing.T, namespace string, workers ...*sandbox.Cluster) *cliUser {
	t.Helper()
	var kubeconfigs [][]byte
	for _, c := range append(workers, r.Manager) {
		must(t, c.Client.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: namespace}}))
		var parts rbacv1.ClusterRoleList // No controller here aggregates them.
		must(t, c.Client.List(t.Context(), &parts, client.MatchingLabels{"rbac.authorization.k8s.io/aggregate-to-view": "true"}))
		for _, role := range parts.Items {
			must(t, c.Client.Create(t.Context(), &rbacv1.RoleBinding{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role.Name},
				RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
				Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: namespace}},
			}))
		}
		kubeconfigs = append(kubeconfigs, accountKubeconfig(t, c, namespace, namespace))
	}
	viewer := r.newUser(t, namespace, kubeconfigs...)
	eventually(t, func() error { return equal("the viewer may list runs", viewer.start("runhub runs").end().code, 0) })
	return viewer
}

// invocation is a command line that was started. Its output goes to files, which can be read meanwhile.
type invocation struct {
	t           *testing.T
	cmd         *exec.Cmd
	out, errors *os.File
	code        int
	done        chan struct{}
}

func (u *cliUser) start(line string) *invocation {
	u.t.Helper()
	i := &invocation{t: u.t, cmd: u.box.Command("sh", "-c", "exec "+line), done: make(chan struct{})}
	i.cmd.Env = append(i.cmd.Env, "PATH="+u.bin, "KUBECONFIG="+u.kubeconfig, "GORACE=atexit_sleep_ms=0")
	for _, file := range []**os.File{&i.out, &i.errors} {
		var err error
		*file, err = os.CreateTemp(u.bin, "output")
		must(u.t, err)
		defer (*file).Close()
	}
	i.cmd.Stdout, i.cmd.Stderr = i.out, i.errors
	must(u.t, i.cmd.Start())
	go func() {
		defer close(i.done)
		_ = i.cmd.Wait() // The code tells.
		i.code = i.cmd.ProcessState.ExitCode()
	}()
	u.t.Cleanup(func() {
		_ = i.cmd.Process.Kill() // It has usually ended.
		<-i.done
	})
	return i
}

// run expects a command line to succeed.
func (u *cliUser) run(line string) *invocation {
	u.t.Helper()
	return u.start(line).exits(0)
}

// fails expects a command line to end with an error that has the pattern.
func (u *cliUser) fails(line, pattern string) {
	u.t.Helper()
	u.start(line).exits(1).says(pattern)
}

func (i *invocation) stdout() string { return string(contentOf(i.t, i.out.Name())) }
func (i *invocation) stderr() string { return string(contentOf(i.t, i.errors.Name())) }

func (i *invocation) ended() bool {
	select {
	case <-i.done:
		return true
	default:
		return false
	}
}

func (i *invocation) end() *invocation {
	i.t.Helper()
	eventually(i.t, func() error { return equal(i.cmd.String()+" has ended", i.ended(), true) })
	return i
}

func (i *invocation) exits(code int) *invocation {
	i.t.Helper()
	if i.end(); i.code != code || strings.Contains(i.stderr(), "DATA RACE") {
		i.t.Fatalf("%s exits with %d, want %d:\n%s%s", i.cmd, i.code, code, i.stdout(), i.stderr())
	}
	return i
}

func (i *invocation) interrupt() *invocation {
	i.t.Helper()
	must(i.t, i.cmd.Process.Signal(os.Interrupt))
	return i
}

// prints waits for each pattern on standard output. In them, ^ and $ are a line's.
func (i *invocation) prints(patterns ...string) *invocation {
	i.t.Helper()
	return i.shows(i.stdout, patterns)
}

// says does so on standard error.
func (i *invocation) says(patterns ...string) *invocation {
	i.t.Helper()
	return i.shows(i.stderr, patterns)
}

func (i *invocation) shows(read func() string, patterns []string) *invocation {
	i.t.Helper()
	for _, pattern := range patterns {
		eventually(i.t, func() error {
			ended, text := i.ended(), read()
			if regexp.MustCompile("(?m)" + pattern).MatchString(text) {
				return nil
			}
			err := fmt.Errorf("%s shows no %s in:\n%s%s", i.cmd, pattern, i.stdout(), i.stderr())
			if ended {
				i.t.Fatal(err)
			}
			return err
		})
	}
	return i
}

// lists expects -o name to give exactly these MLRuns.
func (u *cliUser) lists(line string, names ...string) {
	u.t.Helper()
	var want strings.Builder
	for _, name := range names {
		want.WriteString("mlrun.runhub.dev/" + name + "\n")
	}
	must(u.t, equal(line, u.run(line+" -o name").stdout(), want.String()))
}
