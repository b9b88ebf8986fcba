// Command dist builds a release from the checkout that is its working directory.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/tools/cmd/dist/internal/release"
	"runhub.dev/runhub/tools/internal/program"
)

func main() { program.Main(newCommand().ExecuteContext) }

func newCommand() *cobra.Command {
	var version, platforms, out string
	cmd := &cobra.Command{
		Use: "dist", Short: "Build the archives, images and checksums of a release", Args: cobra.NoArgs,
		SilenceUsage: true, SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			const checkout = release.Checkout(".")
			r := release.Release{Source: os.DirFS(string(checkout)), Compile: checkout.Compile, Progress: cmd.OutOrStdout()}
			if r.Platforms, err = release.ParsePlatforms(platforms); err != nil {
				return err
			}
			if r.Version, err = checkout.Version(cmd.Context(), version); err != nil {
				return err
			}
			if r.Date, err = checkout.Date(cmd.Context(), os.Getenv("SOURCE_DATE_EPOCH")); err != nil {
				return err
			}
			return r.Write(cmd.Context(), out)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&version, "version", "", "such as v1.2.3 (default from git)")
	flags.StringVar(&platforms, "platforms", "", "such as linux/amd64,darwin/arm64 (default all)")
	flags.StringVar(&out, "out", "dist", "folder to write")
	return cmd
}
