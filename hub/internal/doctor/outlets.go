package doctor

import (
	"context"
	"slices"
	"strings"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/login"
	"runhub.dev/runhub/hub/internal/notify"
)

// checkNotification checks a destination's files. It sends a test message only if d.Notify names the destination.
func (d *Doctor) checkNotification(ctx context.Context, c *chart, destination *config.Destination) {
	if err := notify.Check(destination); err != nil {
		c.note("files", finding{Failed, "Nothing can be sent to it.", capitalized(sentence(err.Error()))})
		return
	}
	if d.Config.Server.URL == "" {
		c.note("links", finding{Warning, "Its messages link to the address of one hub, which can change when that restarts.", "Set server.url to the hub's address as people reach it."})
	}
	if !slices.Contains(d.Notify, destination.Name) {
		c.note("files", ok("Its files can be read. The receiver was not tried; to send it a test message, add: --notify %s", destination.Name))
	} else if err := notify.SendTest(ctx, destination, d.ManagerUID, d.Config.Server.URL, d.Clock.Now()); err != nil {
		c.note("delivery", finding{Failed, "The test message was not taken: " + sentence(err.Error()), "Check the URL in " + destination.URLFile + ", and that the receiver is up and has the same secret."})
	} else {
		c.note("delivery", ok("It has taken a test message."))
	}
}

func (d *Doctor) checkProvider(ctx context.Context) finding {
	settings := d.Config.Server
	if err := login.CheckProvider(ctx, settings.OIDC); err != nil {
		return finding{Failed, "Nobody can log in through the identity provider: " + sentence(err.Error()), "Check the keys under server.oidc."}
	}
	return ok("The identity provider answers. It has to allow the redirect URI %s/login/callback.", strings.TrimSuffix(settings.URL, "/"))
}
