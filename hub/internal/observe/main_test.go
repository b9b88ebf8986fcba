package observe

import (
	"testing"

	"runhub.dev/runhub/internal/racetest"
)

func TestMain(m *testing.M) { racetest.Main(m) }
