//go:build integration

package render_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// tapCheck loads a formula for each platform, as "brew tap" does. It prints the download, or "unmet".
const tapCheck = `
class Formula
  def self.on_macos = (yield if $os == :macos)
  def self.on_linux = (yield if $os == :linux)
  def self.on_intel = (yield if $arch == :x86_64)
  def self.on_arm = (yield if $arch == :arm64)
  def self.url(address) = $url = File.basename(address)
  def self.depends_on(need) = $unmet ||= ![$os, {arch: $arch}].include?(need)
  def self.test = nil
  def self.method_missing(*) = nil
end
%i[macos linux].product(%i[x86_64 arm64]) do |platform|
  $os, $arch, $url, $unmet = platform
  load ARGV[0]
  print $url.nil? ? "invalid" : $unmet ? "unmet" : $url, " "
end
`

func TestAFormulaLoadsWhereThereIsNoBuild(t *testing.T) {
	for built, want := range map[string]string{
		"darwin/amd64 linux/amd64":                 "darwin_amd64 unmet linux_amd64 unmet",
		"darwin/arm64 linux/amd64 linux/arm64":     "unmet darwin_arm64 linux_amd64 linux_arm64",
		"linux/amd64 linux/arm64":                  "unmet unmet linux_amd64 linux_arm64",
		"linux/arm64":                              "unmet unmet unmet linux_arm64",
		"darwin/universal":                         "darwin_universal darwin_universal unmet unmet",
		"darwin/universal linux/amd64 linux/arm64": "darwin_universal darwin_universal linux_amd64 linux_arm64",
	} {
		dir := t.TempDir()
		release := offering(record.KindBundle, strings.Fields(built)...)
		Write(t, dir, Files{"ctl.rb": fromBuiltIn(release, "homebrew", "ctl.rb")})
		Equal(t, built, strings.TrimSpace(Run(t, "ruby", "-e", tapCheck, filepath.Join(dir, "ctl.rb"))), want)
	}
}

func TestTheInstallScriptSeesThroughRosetta(t *testing.T) {
	served := t.TempDir()
	Write(t, served, Files{"darwin_amd64": "darwin/amd64", "darwin_arm64": "darwin/arm64"})
	server := httptest.NewServer(http.FileServer(http.Dir(served)))
	defer server.Close()
	tools := t.TempDir()
	Write(t, tools, Files{
		"uname":  "#!/bin/sh\n[ $1 = -s ] && echo Darwin || echo x86_64\n",
		"sysctl": "#!/bin/sh\n[ \"$TRANSLATED\" ] && echo $TRANSLATED\n", // an Intel Mac lacks the key
	})
	Check(t, os.Chmod(filepath.Join(tools, "uname"), 0o755))
	Check(t, os.Chmod(filepath.Join(tools, "sysctl"), 0o755))
	for _, c := range []struct{ built, translated, want string }{
		{built: "darwin/amd64 darwin/arm64", translated: "1", want: "darwin/arm64"},
		{built: "darwin/amd64 darwin/arm64", translated: "", want: "darwin/amd64"},
		{built: "darwin/arm64", translated: "1", want: "darwin/arm64"},
		{built: "darwin/amd64", translated: "1", want: "darwin/amd64"},
	} {
		release := offering(record.KindBinary, strings.Fields(c.built)...)
		release.Downloads.URL = server.URL
		folder := t.TempDir()
		cmd := Command(t, "sh", "-s", folder)
		cmd.Stdin = strings.NewReader(fromBuiltIn(release, "install", "install.sh"))
		cmd.Env = append(Environ(t), "TRANSLATED="+c.translated, "PATH="+tools+":"+os.Getenv("PATH"))
		said, _ := cmd.CombinedOutput()
		installed, _ := os.ReadFile(filepath.Join(folder, "ctl"))
		Equal(t, "of "+c.built+": "+string(said), string(installed), c.want)
	}
}
