//go:build integration

package testenv

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Bucket is an emulator of a cloud's storage, with one bucket in it, named "releases".
type Bucket struct {
	Host   string
	Scheme string
	// Settings returns the URL's query, and the environment, for reaching the emulator at host with a secret.
	Settings func(host, secret string) (query string, environ []string)
}

// Secret is the one that the emulators accept.
const Secret = "correct-secret"

// Use points the test's process at the emulator, through host, and returns the URL of a path in it.
func (b Bucket) Use(t testing.TB, host, secret, path string) string {
	query, environ := b.Settings(host, secret)
	isolated := []string{
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=/dev/null",
		"AWS_SHARED_CREDENTIALS_FILE=/dev/null",
	}
	for _, setting := range slices.Concat(environ, isolated) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	return b.Scheme + "://" + path + query
}

func port(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// S3 starts SeaweedFS.
func S3(t testing.TB) Bucket {
	dir := t.TempDir()
	host := FreeAddress(t)
	Write(t, dir, Files{"s3.json": `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "test", "secretKey": "` + Secret + `"}]},
		{"name": "anonymous", "actions": ["Read", "Write", "List"]}]}`}) // for a proxy that changes what is signed
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=100",
		"-s3", "-s3.config=" + filepath.Join(dir, "s3.json"), "-s3.port=" + port(host), "-s3.port.iceberg=0",
	}
	otherPorts := []string{
		"master.port", "master.port.grpc",
		"volume.port", "volume.port.grpc",
		"filer.port", "filer.port.grpc",
		"s3.port.grpc",
	}
	for _, flag := range otherPorts {
		args = append(args, "-"+flag+"="+port(FreeAddress(t)))
	}
	cmd := Command(t, "weed", args...)
	cmd.Dir = dir
	cmd.Env = append(Environ(t), "TMPDIR="+dir)
	serve(t, cmd, "tcp", host)
	client := s3.New(s3.Options{
		Region:       "us-east-1",
		BaseEndpoint: new("http://" + host),
		UsePathStyle: true,
		Credentials:  credentials.NewStaticCredentialsProvider("test", Secret, ""),
	})
	Eventually(t, func() error {
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("releases")})
		return err
	})
	settings := func(host, secret string) (string, []string) {
		return "?endpoint=http://" + host, []string{"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=" + secret}
	}
	return Bucket{Host: host, Scheme: "s3", Settings: settings}
}

// GCS starts fake-gcs-server, which checks no credentials.
func GCS(t testing.TB) Bucket {
	host := FreeAddress(t)
	cmd := Command(t, "fake-gcs-server", "-scheme=http", "-backend=memory",
		"-host=127.0.0.1", "-port="+port(host), "-external-url=http://"+host, "-public-host="+host)
	serve(t, cmd, "tcp", host)
	bucket := strings.NewReader(`{"name":"releases"}`)
	create := Must(http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+host+"/storage/v1/b", bucket))
	Check(t, Must(http.DefaultClient.Do(create)).Body.Close()) //nolint:bodyclose // it is closed here
	settings := func(host, _ string) (string, []string) {
		return "", []string{"STORAGE_EMULATOR_HOST=" + host}
	}
	return Bucket{Host: host, Scheme: "gs", Settings: settings}
}

// Azure starts Azurite.
func Azure(t testing.TB) Bucket {
	host := FreeAddress(t)
	key := func(secret string) string { return base64.StdEncoding.EncodeToString([]byte(secret)) }
	connection := func(host, secret string) string {
		const format = "DefaultEndpointsProtocol=http;AccountName=test;AccountKey=%s;BlobEndpoint=http://%s/test"
		return fmt.Sprintf(format, key(secret), host)
	}
	cmd := Command(t, "azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", port(host),
		"--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent")
	cmd.Dir = t.TempDir()
	cmd.Env = append(Environ(t), "AZURITE_ACCOUNTS=test:"+key(Secret))
	serve(t, cmd, "tcp", host)
	client := Must(container.NewClientFromConnectionString(connection(host, Secret), "releases", nil))
	Must(client.Create(t.Context(), nil))
	settings := func(host, secret string) (string, []string) {
		return "", []string{"AZURE_STORAGE_CONNECTION_STRING=" + connection(host, secret)}
	}
	return Bucket{Host: host, Scheme: "azblob", Settings: settings}
}
