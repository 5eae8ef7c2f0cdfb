//go:build integration

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/bcrypt"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// example copies one of the examples.
func example(t *testing.T, name string) *project {
	p := emptyProject(t)
	Check(t, os.CopyFS(p.dir, os.DirFS(filepath.Join("../../examples", name))))
	Check(t, os.RemoveAll(p.path("dist")))
	return p
}

func TestImagesRun(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	p := example(t, "hello")
	all := []string{"linux/amd64", "linux/arm64", "linux/arm/v7", "linux/s390x", "linux/ppc64le", "linux/riscv64"}
	config := strings.Replace(p.read("build.yaml"), "linux/amd64, linux/arm64", strings.Join(all, ", "), 1)
	p.write(Files{"build.yaml": config})
	p.run("build", "--version", "v1.0.0")
	fromLayout := RunImage(t, "oci:"+p.path("dist/oci:hello"), "linux/arm64")
	Equal(t, "from the layout", fromLayout, "hello v1.0.0 on linux/arm64\n")
	p.run("build", "--version", "v1.0.0", "--push", "--registry", registry.Host)
	for _, platform := range all {
		output := RunImage(t, "docker://"+registry.Host+"/hello:latest", platform)
		Equal(t, "output", output, "hello v1.0.0 on "+strings.TrimSuffix(platform, "/v7")+"\n")
	}
}

func TestStaticBaseServesPrograms(t *testing.T) {
	t.Parallel()
	p := newProject(t, "platforms: "+host+"\ncomponents: [{name: app, image: {capabilities: cap_net_bind_service}}]")
	p.write(Files{"cmd/app/main.go": `package main

import (
	"os"
	"os/user"
	"time"
)

func main() {
	me, _ := user.Current()
	_, zone := time.LoadLocation("Asia/Tokyo")
	writable := func(dir string) bool { return os.WriteFile(dir+"/a", nil, 0o600) == nil }
	println(me.Username, zone == nil, writable("/tmp"), writable(me.HomeDir), writable("/etc"))
}
`})
	p.run("build")
	Equal(t, "output", RunImage(t, "oci:"+p.path("dist/oci:app"), host), "nonroot true true true false\n")
}

func TestUnpackedBaseIsUndamaged(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	everyKey(t, registry).run("build", "--push", "--registry", registry.Host)
	root := Unpack(t, "docker://"+registry.Host+"/team/server:dev", "linux/amd64") + "/rootfs/"
	for name, want := range map[string]string{
		"bin":                "Lrwxrwxrwx 0",
		"var/run":            "Lrwxrwxrwx 0",
		"run":                "drwxr-x--- 7",
		"tmp":                "dtrwxrwxrwx 0",
		"data":               "dgrwxrwx--- 65532",
		"bin/sh":             "-rwxr-xr-x 0",
		"bin/app":            "-rwxr-xr-x 0",
		"run/web/index.html": "-rw-r--r-- 5",
	} {
		info := Must(os.Lstat(root + name))
		Equal(t, name, fmt.Sprint(info.Mode(), " ", info.Sys().(*syscall.Stat_t).Uid), want)
	}
	value := make([]byte, 64)
	size := Must(syscall.Getxattr(root+"usr/bin/app", "security.capability", value))
	permitted := value[4:size][:4]
	Equal(t, "the capability", fmt.Sprintf("%x", permitted), "00040000")
}

func TestPasswordAndPrivateCA(t *testing.T) {
	t.Parallel()
	pki := NewPKI(t)
	dir := t.TempDir()
	hash := Must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost))
	Write(t, dir, Files{"htpasswd": "robot:" + string(hash)})
	registry := RealRegistry(t,
		"REGISTRY_AUTH=htpasswd",
		"REGISTRY_AUTH_HTPASSWD_REALM=test",
		"REGISTRY_AUTH_HTPASSWD_PATH="+dir+"/htpasswd",
		"REGISTRY_HTTP_TLS_CERTIFICATE="+pki.Cert,
		"REGISTRY_HTTP_TLS_KEY="+pki.Key,
	)
	p := newProject(t, "components: app")
	Contains(t, p.exits(1, "build", "--push", "--registry", registry.Host).stderr, "unknown authority", "SSL_CERT_FILE")
	checkLogins(t, p.with("SSL_CERT_FILE="+pki.CA), registry.Host)
}

const cgoProgram = `package main

// int answer(void) { return 42; }
import "C"

func main() { println(C.answer()) }
`

func TestCgoOnTheHost(t *testing.T) {
	t.Parallel()
	Command(t, "aarch64-linux-gnu-gcc")
	registry := NewRegistry(t)
	library := func(name string) Entry {
		return Entry{Name: "lib/" + name, Content: string(Must(os.ReadFile("/usr/aarch64-linux-gnu/lib/" + name)))}
	}
	loader, libc := library("ld-linux-aarch64.so.1"), library("libc.so.6")
	p := newProject(t, `
platforms: linux/arm64
components:
  - name: app
    go: {cgo: true, ldflags: "{{.Env.LDFLAGS}}"}
    image: {base: "{{.Env.BASE}}"}
    overrides: [{platforms: linux/arm64, go: {env: {CC: "{{.Env.CROSS}}"}}}]`)
	p = p.with("CROSS=aarch64-linux-gnu-gcc", "LDFLAGS=-s", "BASE=static")
	p.write(Files{"cmd/app/main.go": cgoProgram})
	Contains(t, p.with("CROSS=gcc").exits(1, "build").stderr, "cgo needs a C compiler for linux/arm64")
	Contains(t, p.exits(1, "build").stderr, "its loader /lib/ld-linux-aarch64.so.1 is not in the image")
	loaderOnly := registry.Push("base:loader", Image("linux/arm64", loader))
	Contains(t, p.with("BASE="+loaderOnly).exits(1, "build").stderr, "the image has no libc.so.6 for linux/arm64")
	withLibc := registry.Push("base:libc", Image("linux/arm64", loader, libc))
	for _, working := range []string{"BASE=" + withLibc, "LDFLAGS=-extldflags -static"} {
		p.with(working).run("build")
		p.run("verify", "oci:dist/oci:app")
		Equal(t, "output", RunImage(t, "oci:"+p.path("dist/oci:app"), "linux/arm64"), "42\n")
	}
}

// podman returns a project whose podman keeps its images in a folder of the test's.
func (p *project) podman() *project {
	dir := p.t.TempDir()
	Write(p.t, dir, Files{"storage.conf": fmt.Sprintf(`[storage]
driver = "vfs"
graphroot = %q
runroot = %q
`, dir+"/graph", dir+"/run")})
	return p.with("CONTAINERS_STORAGE_CONF=" + dir + "/storage.conf")
}

func TestArchiveLoads(t *testing.T) {
	t.Parallel()
	p := newProject(t, "components: [{name: app, outputs: archive}]").podman()
	p.run("build", "--version", "v1.0.0+1")
	p.output("podman", "load", "-i", "dist/v1.0.0+1/images/app-arm64.tar.gz")
	architecture := p.output("podman", "image", "inspect", "--format={{.Architecture}}", "app:v1.0.0_1")
	Equal(t, "architecture", architecture, "arm64\n")

}

func TestReleaseToBuckets(t *testing.T) {
	for name, start := range map[string]func(testing.TB) Bucket{"s3": S3, "gs": GCS, "azblob": Azure} {
		t.Run(name, func(t *testing.T) {
			bucket := start(t)
			query, environ := bucket.Settings(bucket.Host, Secret)
			p := newProject(t, "components: [{name: app, outputs: [image, binary]}]").with(environ...)
			push := []string{"build", "--push", "--registry", NewRegistry(t).Host, "--version", "v1.0.0+1", "--store"}
			out := p.exits(1, append(push, name+"://missing"+query)...)
			Contains(t, out.stderr, "the bucket does not exist")
			Lacks(t, out.stderr, "compiling")

			store := name + "://releases/ci" + query
			for _, platform := range []string{"linux/amd64", "linux/arm64"} {
				p.run(append(push, store, "--shard", "--platform", platform)...)
			}
			p.run("publish", "--wait=0s", "--version", "v1.0.0+1", "--store", store)
			p.checkWhole("v1.0.0+1", "--store", store)
			race(t, p, name+"://releases/race"+query)
		})
	}
}

func TestExamplesOfAWholeRelease(t *testing.T) {
	t.Parallel()
	toolbox := example(t, "toolbox")
	toolbox.commit("v1.0.0")
	toolbox.run("build")
	const page = "https://git.example.com/acme/toolbox/releases/download/v1.0.0/"
	Contains(t, toolbox.read("dist/v1.0.0/hoist.yaml"), page+"toolbox_Windows_x86_64.zip", "bin: hoist.exe")
	Contains(t, toolbox.read("dist/v1.0.0/hoist.rb"), Sum(toolbox.read("dist/v1.0.0/toolbox_Darwin_arm64.tar.gz")))
	toolbox.output("sh", "-c", "cd dist/v1.0.0 && sha256sum -c SHA256SUMS")
	toolbox.output("unzip", "-d", "dist/unpacked", "dist/v1.0.0/toolbox_Windows_x86_64.zip")
	Equal(t, "the mode", Must(os.Stat(toolbox.path("dist/unpacked/ghoist.exe"))).Mode(), 0o755)

	terminal := example(t, "terminal-app")
	terminal.commit("v1.0.0")
	terminal.run("build")
	Contains(t, terminal.output("dpkg-deb", "--contents", "dist/v1.0.0/gauge_linux_arm64.deb"), "./usr/bin/gauge\n")
	formula := terminal.read("dist/v1.0.0/gitRepos/homebrew-tap/Formula/gauge.rb")
	Contains(t, formula, "gauge_Darwin_universal.tar.gz", `bash_completion.install "completions/gauge.bash" => "gauge"`)

	operator := example(t, "operator")
	operator.run("build", "--version", "v1.0.0")
	pod := operator.output("helm", "template", "dist/v1.0.0/operator-1.0.0.tgz")
	Contains(t, pod, `image: "registry.example.com/acme/operator:v1.0.0"`)
	Contains(t, operator.read("dist/v1.0.0/install.yaml"), operator.release().Components[0].Reference())
}
