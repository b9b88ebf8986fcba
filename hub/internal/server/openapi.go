package server

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"regexp"

	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/config"
)

//go:embed openapi.yaml
var description []byte

// openAPI returns the API's description. A run's schema is the CRD's, without its bounds on lists and
// maps, since the history has each run whole.
func openAPI() (json.RawMessage, error) {
	manifest, err := config.FS.ReadFile("crd/runhub.dev_mlruns.yaml")
	if err != nil {
		return nil, err
	}
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema json.RawMessage }
			}
		}
	}
	if err := yaml.Unmarshal(regexp.MustCompile(`(?m)^ *max(Items|Properties): \d+\n`).ReplaceAll(manifest, nil), &crd); err != nil {
		return nil, err
	}
	document, err := yaml.YAMLToJSON(description)
	return bytes.Replace(document, []byte(`"THE_SCHEMA_OF_THE_CRD"`), crd.Spec.Versions[0].Schema.OpenAPIV3Schema, 1), err
}
