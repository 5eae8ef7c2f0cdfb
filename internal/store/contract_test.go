package store_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func open(t *testing.T, location string) store.Store { return openRetrying(t, location, time.Second) }

func openRetrying(t *testing.T, location string, retryFor time.Duration) store.Store {
	policy := network.Policy{RetryFor: retryFor, Stall: time.Minute}
	c := Must(cache.Open(t.Context(), t.TempDir()))
	t.Cleanup(c.Close)
	client := Must(registry.New(registry.Options{Policy: policy, Keychain: registry.NewKeychain(), Cache: c}))
	options := store.Options{Use: store.Committing, Policy: policy, Registry: client, Getenv: os.Getenv}
	s, err := store.Open(t.Context(), location, options)
	Check(t, err)
	return s
}

func text(content string) store.Object { return store.Document(store.Text, []byte(content)) }

func failedAndNotAbsent(t *testing.T, err error) {
	t.Helper()
	if err == nil || errors.Is(err, store.ErrNotFound) {
		t.Errorf("a failed read must be an error, and not absence; got %v", err)
	}
}

// contract is what every store must do.
func contract(t *testing.T, s store.Store) {
	ctx := t.Context()
	read := func(key string) (string, string) {
		t.Helper()
		content, info, err := store.ReadAll(ctx, s, key)
		if errors.Is(err, store.ErrNotFound) {
			return "absent", ""
		}
		Check(t, err)
		Equal(t, "size", info.Size, int64(len(content)))
		Equal(t, "it has a time", info.Modified.Year() > 2000, true)
		return string(content), info.Revision
	}
	holds := func(key, want string) {
		t.Helper()
		got, _ := read(key)
		Equal(t, key, got, want)
	}
	Check(t, s.Check(ctx))
	Check(t, s.Prove(ctx, store.Committing))
	holds(store.ProbeKey, "absent")
	holds("none", "absent")
	Equal(t, "an empty folder", len(Must(s.List(ctx, "none"))), 0)

	names := []string{"a_b.json", "v1.0+x y", ".hidden", strings.Repeat("long", 40)}
	for _, folder := range []string{"v1+a/shards", strings.Repeat("deep/", 20) + "end"} {
		for _, name := range append(names, "below/other") {
			Check(t, s.Put(ctx, folder+"/"+name, text(name)))
			holds(folder+"/"+name, name)
		}
		Check(t, s.Put(ctx, folder+"-sibling/x", text("x")))
		listed := Must(s.List(ctx, folder))
		slices.Sort(listed)
		Equal(t, "list", fmt.Sprint(listed), fmt.Sprint(slices.Sorted(slices.Values(names))))
	}

	for _, name := range names {
		o := text(name)
		o.Listed = true
		Check(t, s.Put(ctx, "dropped/"+name, o))
		for range 2 {
			Check(t, s.Drop(ctx, "dropped/"+name))
		}
	}
	Equal(t, "what is listed after a drop", fmt.Sprint(Must(s.List(ctx, "dropped"))), "[]")
	Equal(t, "folders", fmt.Sprint(Must(s.Entries(ctx, "v1+a")).Folders), "[shards shards-sibling]")
	Contains(t, fmt.Sprint(Must(s.Entries(ctx, "")).Folders), "v1+a")
	objects := Must(s.Entries(ctx, "v1+a/shards")).Objects
	Equal(t, "objects", fmt.Sprint(objects), fmt.Sprint(Must(s.List(ctx, "v1+a/shards"))))
	deep := "v1+a/" + strings.Repeat("long_", 20) + "/" + strings.Repeat("name+", 30)
	Check(t, s.Put(ctx, deep, store.Document(store.Text, []byte("deep"))))
	Equal(t, "a walk finds a long key", slices.Contains(Must(s.Walk(ctx, "")), deep), true)
	Equal(t, "a walk of its folder", fmt.Sprint(Must(s.Walk(ctx, path.Dir(deep)))), "["+deep+"]")
	Equal(t, "folders in none", len(Must(s.Entries(ctx, "none")).Folders), 0)

	large := text(strings.Repeat("0123456789abcdef", 800_000)) // several parts
	Check(t, s.Put(ctx, "v1+a/.staged/large", large))
	Check(t, s.Copy(ctx, "v1+a/.staged/large", "v1+a/large"))
	for range 2 {
		Check(t, s.Delete(ctx, "v1+a/.staged/large"))
	}
	holds("v1+a/.staged/large", "absent")
	Equal(t, "the copy", Must(store.Holds(ctx, s, "v1+a/large", large.SHA256)), true)
	Equal(t, "a copy of nothing", errors.Is(s.Copy(ctx, "none", "other"), store.ErrNotFound), true)

	broken := text("half and half")
	broken.Open = func() (io.ReadCloser, error) {
		failure := iotest.ErrReader(&os.PathError{Err: os.ErrInvalid})
		return io.NopCloser(io.MultiReader(strings.NewReader("half"), failure)), nil
	}
	Equal(t, "a failed write fails", s.Put(ctx, "broken", broken) != nil, true)
	holds("broken", "absent")

	Check(t, s.Swap(ctx, "marker", "", text("one")))
	_, first := read("marker")
	Equal(t, "creating twice", errors.Is(s.Swap(ctx, "marker", "", text("two")), store.ErrChanged), true)
	Check(t, s.Swap(ctx, "marker", first, text("two")))
	Equal(t, "a stale revision", errors.Is(s.Swap(ctx, "marker", first, text("three")), store.ErrChanged), true)
	holds("marker", "two")

	for _, key := range []string{"marker", "new"} {
		if !s.Atomic() {
			break
		}
		_, revision := read(key)
		var racers sync.WaitGroup
		var wins atomic.Int32
		for n := range 16 {
			racers.Go(func() {
				if err := s.Swap(ctx, key, revision, text(fmt.Sprint(n))); err == nil {
					wins.Add(1)
				} else if !errors.Is(err, store.ErrChanged) {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		Equal(t, "winners of a race for "+key, wins.Load(), 1)
	}
}

// faults is what every store across a network must do, once contract has run.
func faults(t *testing.T, location string, proxy *Proxy) {
	s := open(t, location)
	Check(t, s.Check(t.Context()))
	for _, status := range []int{403, 500} {
		proxy.Set(Refuse("", status, "DENIED"))
		_, _, err := store.ReadAll(t.Context(), s, "marker")
		failedAndNotAbsent(t, err)
		Equal(t, "it was retried", len(proxy.Requests("")) > 1, status == 500)
	}
	proxy.Set(Refuse(Writes, 403, "DENIED"))
	for _, use := range []store.Use{store.Writing, store.Committing} {
		Contains(t, fmt.Sprint(open(t, location).Prove(t.Context(), use)), "cannot take a release", "access denied")
	}

	proxy.Set(func(n int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if n <= 2 {
			http.Error(w, "busy", http.StatusServiceUnavailable)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	Check(t, s.Put(t.Context(), "retried", text("content")))
	Equal(t, "the retried write", Must(store.Holds(t.Context(), s, "retried", Sum("content"))), true)
}

func TestFolder(t *testing.T) {
	s := open(t, t.TempDir()+"/store")
	contract(t, s)
	Contains(t, fmt.Sprint(s.Put(t.Context(), "../outside", text(""))), "is not a key below")
	_, _, err := store.ReadAll(t.Context(), s, "v1+a")
	failedAndNotAbsent(t, err)
}

func TestRepository(t *testing.T) {
	server := NewRegistry(t)
	proxy := NewProxy(t, server.Host)
	s := open(t, "oci://"+proxy.Host+"/store")
	contract(t, s)
	// These tags are a stored format.
	for _, tag := range []string{"marker", "v1_2ba__shards__a_5fb.json"} {
		Equal(t, tag+" is there", server.Get("store:"+tag) != nil, true)
	}
	faults(t, s.String(), proxy)
}

func TestProvingAFolder(t *testing.T) {
	dir := t.TempDir()
	Check(t, open(t, dir+"/new/store").Prove(t.Context(), store.Committing))
	Equal(t, "what it leaves", len(Must(os.ReadDir(dir))), 0)
	Write(t, dir, Files{"file": ""})
	Contains(t, fmt.Sprint(open(t, dir+"/file/store").Prove(t.Context(), store.Writing)), "cannot take a release")
}

func TestARepositoryWithImmutableTagsIsNoStore(t *testing.T) {
	proxy := Acting(t, NewRegistry(t).Host, Immutable("", 400, "TAG_INVALID"))
	s := open(t, "oci://"+proxy.Host+"/store")
	Check(t, s.Prove(t.Context(), store.Writing))
	Contains(t, fmt.Sprint(s.Prove(t.Context(), store.Committing)), "a repository whose tags can move")
}

func TestACachedListOfTagsHidesNothing(t *testing.T) {
	proxy := Acting(t, NewRegistry(t).Host, Cached("^GET .*/tags/list", time.Hour))
	location := "oci://" + proxy.Host + "/store"
	reader := open(t, location)
	Equal(t, "the list at first", fmt.Sprint(Must(reader.List(t.Context(), "shards"))), "[]")
	for _, name := range []string{"b", "a"} {
		o := text(name)
		o.Listed = true
		Check(t, open(t, location).Put(t.Context(), "shards/"+name, o))
	}
	Equal(t, "the list", fmt.Sprint(Must(reader.List(t.Context(), "shards"))), "[a b]")
}

func TestADropThatARegistryRefusesLosesNothing(t *testing.T) {
	proxy := Acting(t, NewRegistry(t).Host, Refuse("^DELETE ", 405, "UNSUPPORTED"))
	s := open(t, "oci://"+proxy.Host+"/store")
	Check(t, s.Put(t.Context(), "claim", text("content")))
	Equal(t, "it is unsupported", errors.Is(s.Drop(t.Context(), "claim"), errors.ErrUnsupported), true)
	Equal(t, "it is there", Must(store.Holds(t.Context(), s, "claim", Sum("content"))), true)
}
