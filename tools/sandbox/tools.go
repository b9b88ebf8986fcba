package sandbox

import (
	"context"
	"io"
	"path/filepath"

	"runhub.dev/runhub/tools/internal/toolchain"
)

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
	for name, p := range map[string]*program{"kueue": &t.kueue, "jobset": &t.jobSet, "kwok": &t.kwok} {
		if p.binary, err = installer.Build(ctx, name); err != nil {
			return t, err
		}
		source, err := installer.Source(ctx, name, "sigs.k8s.io/"+name)
		if err != nil {
			return t, err
		}
		components := filepath.Join(source, "config", "components")
		p.source, p.webhooks, p.crds = source, filepath.Join(components, "webhook", "manifests.yaml"), crdsIn(filepath.Join(components, "crd", "bases"))
	}
	return t, nil
}
