package gke

import (
	"math"
	"testing"

	"runhub.dev/runhub/tools/racetest"
)

func BenchmarkContentionOnInventory(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		inventory := NewInventory(nil, InventoryOptions{FleetProjects: []string{"fleet"}, GatewayRequestsPerMinute: 1})
		return func(int, int) {
			inventory.View()
			inventory.Quota(Endpoint{Fleet: "fleet"})
		}
	})
}

func BenchmarkContentionOnQuota(b *testing.B) {
	racetest.Contend(b, func(b *testing.B) func(int, int) {
		quota := NewQuota(math.MaxInt) // So that nobody waits for a turn.
		return func(int, int) { quota.AwaitProbe(b.Context()) }
	})
}
