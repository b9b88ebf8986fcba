// Package config holds the manifests that runhub ships.
package config

import "embed"

// FS has the CRDs under crd/, the roles under rbac/, the optional policy under admission/, and the
// sample configuration under samples/.
//
//go:embed admission crd rbac samples
var FS embed.FS
