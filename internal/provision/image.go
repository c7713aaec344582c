package provision

import (
	"context"
	"fmt"
	"time"

	"github.com/containerd/errdefs"
	"github.com/cpuguy83/dockercfg"
	"github.com/distribution/reference"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/api/types/registry"
	"github.com/moby/moby/client"

	"github.com/cachequake/cachequake/internal/deadline"
)

// pullStallTimeout is how long a pull can go without progress, also at its start.
const pullStallTimeout = 2 * time.Minute

func (e *engine) inspectImage(ctx context.Context, image string) (client.ImageInspectResult, error) {
	return callEngine(ctx, e, func(ctx context.Context) (client.ImageInspectResult, error) { return e.ImageInspect(ctx, image) })
}

// ensureImage pulls an image unless the engine has it. testcontainers would retry a failed pull for minutes.
func (e *engine) ensureImage(ctx context.Context, image string) error {
	if _, err := e.inspectImage(ctx, image); !errdefs.IsNotFound(err) {
		return err
	}
	e.log("pulling " + image)
	defer e.logProgress("still pulling " + image)()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stallTimer := time.AfterFunc(pullStallTimeout, func() { cancel(fmt.Errorf("the pull made no progress for %s", pullStallTimeout)) })
	defer stallTimer.Stop()
	// A credential helper takes no context.
	err := deadline.Do(ctx, func(ctx context.Context) error {
		return e.pullImage(ctx, image, func() { stallTimer.Reset(pullStallTimeout) })
	})
	if err != nil {
		return fmt.Errorf("the image %s is not present locally and cannot be pulled (%w)", image, err)
	}
	return nil
}

func (e *engine) pullImage(ctx context.Context, image string, onProgress func()) error {
	auth, err := encodeRegistryAuth(image)
	if err != nil {
		return err
	}
	response, err := e.ImagePull(ctx, image, client.ImagePullOptions{RegistryAuth: auth})
	if err != nil {
		return err
	}
	for message, err := range response.JSONMessages(ctx) {
		if err != nil {
			return err
		}
		if message.Error != nil {
			return message.Error
		}
		onProgress()
	}
	return nil
}

// encodeRegistryAuth returns the user's login for the image's registry, or nothing, which is enough for a public image.
func encodeRegistryAuth(image string) (string, error) {
	name, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return "", err
	}
	host := dockercfg.ResolveRegistryHost(reference.Domain(name))
	user, secret, _ := dockercfg.GetRegistryCredentials(host)
	switch {
	case secret == "":
		return "", nil
	case user == "":
		return authconfig.Encode(registry.AuthConfig{ServerAddress: host, IdentityToken: secret})
	default:
		return authconfig.Encode(registry.AuthConfig{ServerAddress: host, Username: user, Password: secret})
	}
}
