package main

import (
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const password = Password

var login = base64.StdEncoding.EncodeToString([]byte("robot:" + password))

// auths returns a Docker config that holds one login.
func auths(key, auth string) string { return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, key, auth) }

const credentialHelper = `#!/bin/sh
echo '{"Username": "robot", "Secret": "` + password + `"}'
`

// checkLogins pushes to a registry that wants robot's password, with each way of keeping it.
func checkLogins(t *testing.T, p *project, host string) {
	push := func(files Files, n int) outcome {
		home := t.TempDir()
		Write(t, home, files)
		user := p.with(
			"HOME="+home,
			"XDG_RUNTIME_DIR="+home+"/run",
			"REGISTRY_AUTH_FILE="+home+"/named.json",
			"PATH="+home+"/bin:"+os.Getenv("PATH"),
			"XDG_CONFIG_HOME="+p.path("config"),
		)
		return user.try("build", "--push", "--registry", fmt.Sprintf("%s/team/%d", host, n))
	}
	p.write(Files{"config/go/telemetry/mode": "off"})
	wrong := base64.StdEncoding.EncodeToString([]byte("robot:wrong-" + password))
	for n, files := range []Files{{}, {".docker/config.json": auths(host, wrong)}} {
		out := push(files, n)
		Equal(t, "exit code", out.code, 1)
		Contains(t, out.stderr, "docker login "+host)
		Lacks(t, out.stderr, "compiling", password)
	}
	for n, files := range []Files{
		{".docker/config.json": auths(host, login)},
		{".docker/config.json": auths("https://"+host, login)},
		{".docker/config.json": auths("other.example.com", login), "run/containers/auth.json": auths(host, login)},
		{"named.json": auths(host+"/team", login)},
		{
			".docker/config.json":        fmt.Sprintf(`{"credHelpers": {%q: "test"}}`, host),
			"bin/docker-credential-test": credentialHelper,
		},
		{".docker/config.json": `{"credsStore": "test"}`, "bin/docker-credential-test": credentialHelper},
	} {
		out := push(files, n)
		if out.code != 0 {
			t.Errorf("with %v: %s", files, out.stderr)
		}
		Lacks(t, out.stdout+out.stderr, password, login)
	}
	Check(t, filepath.WalkDir(p.dir, func(path string, d fs.DirEntry, err error) error {
		if d.Type().IsRegular() {
			Lacks(t, string(Must(os.ReadFile(path))), password, login)
		}
		return err
	}))
}

func TestTokens(t *testing.T) {
	t.Parallel()
	proxy := NewProxy(t, NewRegistry(t).Host)
	var generation, expiries atomic.Int32
	proxy.Set(func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/token" {
			if r.Header.Get("Authorization") != "Basic "+login {
				w.WriteHeader(http.StatusUnauthorized)
			}
			fmt.Fprintf(w, `{"token": "token-%d"}`, generation.Load())
			return
		}
		if r.Method == http.MethodPatch && r.ContentLength > 1000 && expiries.Add(1) == 1 {
			_, _ = io.CopyN(io.Discard, r.Body, 1000)
			generation.Add(1) // in mid-upload
		}
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer token-", generation.Load()) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+proxy.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
	checkLogins(t, newProject(t, "components: app"), proxy.Host)
	Equal(t, "tokens that expired", generation.Load(), 1)
}
