package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/tools/sandbox"
)

const spinCommand = "spin"

// keepAwake gives each core an empty loop, which the kernel runs only when nothing else wants that core. A virtual
// core that goes to sleep between two events comes back late, and with cold caches. How late depends on the host's
// other guests, and would decide every latency. The loops end with the sandbox.
func keepAwake(box *sandbox.Sandbox) error {
	program, err := os.Executable()
	for i := 0; i < runtime.NumCPU() && err == nil; i++ {
		cmd := box.Command("chrt", "--idle", "0", program, spinCommand)
		cmd.Env = append(cmd.Env, "GODEBUG=asyncpreemptoff=1") // Otherwise Go interrupts the loop every 10 ms.
		_, err = box.Run(fmt.Sprint(spinCommand, "-", i), cmd)
	}
	return err
}

func newSpinCommand() *cobra.Command {
	return &cobra.Command{Use: spinCommand, Hidden: true, Args: cobra.NoArgs, Run: func(cmd *cobra.Command, _ []string) {
		for cmd.Context().Err() == nil {
			continue
		}
	}}
}
