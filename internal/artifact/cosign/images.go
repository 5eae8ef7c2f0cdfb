package cosign

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// Flags that "cosign sign" takes, and "cosign attest" refuses.
var signFlags = strings.Fields(`--annotations -a --attachment= --output-certificate --output-payload --output-signature
	--payload --recursive -r --registry-referrers-mode --sign-container-identity --upload`)

// Written is something that cosign says it has stored in a registry.
type Written struct {
	subject record.Subject
	kind    predicate
	before  Found
}

// lacking returns those of the subjects of which we have not said that yet.
func (s Signer) lacking(ctx context.Context, kind predicate, subjects ...record.Subject) ([]Written, error) {
	all, err := parallel.Map(ctx, subjects, func(ctx context.Context, subject record.Subject) (Written, error) {
		found, err := s.look(ctx, subject, kind)
		return Written{subject: subject, kind: kind, before: found}, err
	})
	return slices.DeleteFunc(all, func(w Written) bool { return w.before.Ours > 0 }), err
}

// Sign signs those of one registry's manifests that lack our signature.
func (s Signer) Sign(ctx context.Context, subjects []record.Subject) ([]Written, error) {
	due, err := s.lacking(ctx, signature, subjects...)
	if err != nil || len(due) == 0 {
		return nil, err
	}
	args := slices.Concat([]string{"sign", "--annotations=" + SignerKey + "=" + s.ID}, s.flags)
	return due, s.runOn(ctx, due, args)
}

// Attest signs a SLSA predicate about a manifest, unless that has one of ours. The predicate must hold our ID.
func (s Signer) Attest(ctx context.Context, subject record.Subject, slsa []byte) ([]Written, error) {
	due, err := s.lacking(ctx, provenance, subject)
	if err != nil || len(due) == 0 {
		return nil, err
	}
	return due, withFile(slsa, func(file string) error {
		args := []string{"attest", "--type=slsaprovenance1", "--predicate=" + file}
		return s.runOn(ctx, due, append(args, s.flagsWithout(signFlags)...))
	})
}

func (s Signer) runOn(ctx context.Context, due []Written, args []string) error {
	env, err := s.access(due[0].subject.Repository)
	if err != nil {
		return err
	}
	for _, w := range due {
		args = append(args, w.subject.String())
	}
	_, err = s.tool.run(ctx, env, args...)
	return err
}

// Quay answers from a cache for a minute.
const listingLag = 75 * time.Second

// ReadBack waits until all is listed, so that a rerun will find it and not sign again.
func (s Signer) ReadBack(ctx context.Context, written []Written) error {
	deadline := time.Now().Add(listingLag)
	return parallel.Each(ctx, written, func(ctx context.Context, w Written) error { return s.await(ctx, w, deadline) })
}

func (s Signer) await(ctx context.Context, w Written, deadline time.Time) error {
	repo, err := s.home(w.subject)
	if err != nil {
		return err
	}
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		found, err := s.find(ctx, repo, w.subject.Digest, w.kind)
		// Where cosign drops our ID, and the certificate has a name that we did not foresee, only the count tells.
		if err != nil || found.Ours > 0 || found.Others > w.before.Others {
			return err
		}
		mayCome := repo.HasReferrersAPI() && time.Now().Before(deadline)
		if !mayCome && repo.String() == w.subject.Repository {
			return fmt.Errorf("cosign succeeded, but the registry has no signature of %s", w.subject)
		}
		if !mayCome {
			s.tool.Log.Warn("cosign has signed %s, but %s does not list that; a rerun may sign again", w.subject, repo)
			return nil
		}
		s.tool.Log.Once("waiting for %s to list the new signatures", hostOf(repo.String()))
		if err := network.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
