package sandbox

import (
	"context"
	"io"

	"runhub.dev/runhub/tools/internal/toolchain"
)

// tools locates the installed programs.
type tools struct {
	kubernetes          string // A folder of binaries.
	etcd                string
	kueue, jobSet, kwok program
}

// program is a binary, and the module folder that holds its manifests.
type program struct{ binary, source string }

// Install puts the sandbox's programs into the per-user cache, as New does when they are missing.
func Install(ctx context.Context, progress io.Writer) error {
	installer, err := toolchain.FromEnvironment(ctx, progress)
	if err != nil {
		return err
	}
	_, err = install(ctx, installer)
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
		if p.source, err = installer.Source(ctx, name, "sigs.k8s.io/"+name); err != nil {
			return t, err
		}
	}
	return t, nil
}
