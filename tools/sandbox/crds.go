package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	apiextensionshelpers "k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

type crd = apiextensionsv1.CustomResourceDefinition

// InstallJobSetAPI installs JobSet's CRD, without its controller or webhooks.
func (c *Cluster) InstallJobSetAPI(ctx context.Context) error {
	return c.installCRDs(ctx, c.sandbox.tools.jobSet, func(*crd) bool { return true })
}

// InstallKueueAPI installs Kueue's CRDs with only the given version, and no controller or webhooks.
func (c *Cluster) InstallKueueAPI(ctx context.Context, version string) error {
	return c.installCRDs(ctx, c.sandbox.tools.kueue, func(definition *crd) bool {
		for _, v := range definition.Spec.Versions {
			if v.Name == version {
				v.Served, v.Storage = true, true
				definition.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{v}
				return true
			}
		}
		return false
	})
}

// installCRDs creates those of a program's CRDs that adapt accepts, and waits until they are served.
func (c *Cluster) installCRDs(ctx context.Context, from program, adapt func(*crd) bool) error {
	definitions, err := from.crds()
	if err != nil {
		return err
	}
	var pending []*crd
	for _, shared := range definitions {
		definition := shared.DeepCopy()
		if !adapt(definition) {
			continue
		}
		if err := c.create(ctx, definition); err != nil {
			return err
		}
		pending = append(pending, definition)
	}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		pending = slices.DeleteFunc(pending, func(definition *crd) bool {
			return c.Client.Get(ctx, client.ObjectKeyFromObject(definition), definition) == nil &&
				apiextensionshelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established)
		})
		return len(pending) == 0, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s on %s: %w", pending[0].Name, c.Name, err)
	}
	return nil
}

// crdsIn returns a function that reads the CRDs in a folder at its first call.
func crdsIn(dir string) func() ([]*crd, error) {
	return sync.OnceValues(func() (definitions []*crd, err error) {
		files, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			manifest, err := os.ReadFile(filepath.Join(dir, file.Name()))
			if err != nil {
				return nil, err
			}
			definition := &crd{}
			if err := yaml.Unmarshal(manifest, definition); err != nil {
				return nil, fmt.Errorf("reading %s: %w", file.Name(), err)
			}
			if definition.Kind != "CustomResourceDefinition" {
				continue
			}
			for _, version := range definition.Spec.Versions {
				dropDescriptions(version.Schema.OpenAPIV3Schema)
			}
			definitions = append(definitions, definition)
		}
		return definitions, nil
	})
}

// dropDescriptions changes no validation. They are most of a schema that holds a pod template, and an
// API server spends seconds on them.
func dropDescriptions(schema *apiextensionsv1.JSONSchemaProps) {
	if schema == nil {
		return
	}
	schema.Description = ""
	for name, property := range schema.Properties {
		dropDescriptions(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil {
		dropDescriptions(schema.Items.Schema)
	}
	if schema.AdditionalProperties != nil {
		dropDescriptions(schema.AdditionalProperties.Schema)
	}
}
