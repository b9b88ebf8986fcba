package sandbox

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"runhub.dev/runhub/tools/internal/toolchain"
)

// KueueEnv names the environment variable that selects an older Kueue than the default. With the
// value v0.17, the sandbox runs the release that tools/programs/kueue-v0.17 pins.
const KueueEnv = "RUNHUB_KUEUE"

// tools locates the installed programs.
type tools struct {
	kubernetes          string // A folder of binaries.
	etcd                string
	kueue, jobSet, kwok program
}

// program is a binary, with its module's folder, and in that its CRDs and its webhooks.
type program struct {
	binary, source, webhooks string
	// crds reads them once, for all clusters. The result is shared.
	crds func() ([]*crd, error)
}

// Install puts the sandbox's programs into the per-user cache, as New does when they are missing.
func Install(ctx context.Context, progress io.Writer, withTrainer bool) error {
	installer, err := toolchain.FromEnvironment(ctx, progress)
	if err != nil {
		return err
	}
	if _, err = install(ctx, installer); err == nil && withTrainer {
		_, err = findTrainer(ctx, installer, true)
	}
	return err
}

func install(ctx context.Context, installer *toolchain.Installer) (t tools, err error) {
	// First, because it is the step that may need the user's help.
	if t.kubernetes, err = installer.Kubernetes(ctx); err != nil {
		return t, err
	}
	if t.etcd, err = installer.Build(ctx, "etcd"); err != nil {
		return t, err
	}
	kueue := "kueue"
	if release := os.Getenv(KueueEnv); release != "" {
		kueue += "-" + release
	}
	for _, wanted := range []struct {
		program        *program
		folder, module string
		tags           []string
	}{
		// Without the tag, Kueue links the whole of kube-scheduler for a feature that is off.
		{&t.kueue, kueue, "sigs.k8s.io/kueue", []string{"exclude_scheduler_library"}},
		{&t.jobSet, "jobset", "sigs.k8s.io/jobset", nil},
		{&t.kwok, "kwok", "sigs.k8s.io/kwok", nil},
	} {
		p := wanted.program
		if p.binary, err = installer.Build(ctx, wanted.folder, wanted.tags...); err != nil {
			return t, err
		}
		if p.source, err = installer.Source(ctx, wanted.folder, wanted.module); err != nil {
			return t, err
		}
		components := filepath.Join(p.source, "config", "components")
		p.webhooks, p.crds = filepath.Join(components, "webhook", "manifests.yaml"), crdsIn(filepath.Join(components, "crd", "bases"))
	}
	return t, nil
}
