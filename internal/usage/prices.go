package usage

import (
	"fmt"
	"math"
	"strconv"
)

// Prices are for one hour. They apply to all time.
type Prices struct {
	// Currency is shown beside each cost.
	Currency string `json:"currency,omitempty"`
	// Accelerators has the price of an hour for each name that `usage --by accelerator` shows. Prices apply to past windows
	// too.
	Accelerators map[string]*Price `json:"accelerators,omitempty"`
	// CPU is the price of one CPU for an hour.
	CPU Price `json:"cpu,omitempty"`
}

// Empty reports whether there is no price list.
func (p Prices) Empty() bool { return len(p.Accelerators) == 0 && p.CPU == 0 }

// Price is an amount of money.
type Price float64

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Price) UnmarshalText(text []byte) error {
	const most = 1e12 // Sums of it stay finite.
	amount, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.IsNaN(amount) || amount < 0 || amount > most {
		return fmt.Errorf("%q is not a price; write a number such as 3.25, with a point and without a currency", text)
	}
	*p = Price(amount)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (p Price) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(p), 'f', -1, 64), nil
}
