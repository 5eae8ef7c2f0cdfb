package bucket_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// access is a store's URL and settings, and the request that they must lead to.
type access struct {
	name          string
	location      string
	settings      []string
	url           string // of the object "key"
	authorization string // a part of that header; empty for no header
}

func checkAccess(t *testing.T, cases []access) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			isolate(t, c.settings...)
			b, service := openStandIn(t, c.location, reply("content"))
			Equal(t, "content", Must(read(t, b, "key")), "content")
			Contains(t, service.last().URL.String(), c.url)
			authorization := service.last().Header.Get("Authorization")
			Contains(t, authorization, c.authorization)
			Equal(t, "it is anonymous", authorization == "", c.authorization == "")
		})
	}
}

// issuer starts a server that hands out credentials, with an answer for each path.
func issuer(t *testing.T, answers map[string]http.HandlerFunc) *httptest.Server {
	mux := http.NewServeMux()
	for path, answer := range answers {
		mux.HandleFunc(path, answer)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func token(value string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3600}`, value)
	}
}

func TestAWSAccess(t *testing.T) {
	server := issuer(t, map[string]http.HandlerFunc{
		"/container": reply(`{"AccessKeyId": "from-container", "SecretAccessKey": "secret"}`),
		"/": reply(`<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>from-sts</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>
			<SessionToken>session</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`),
	})
	dir := t.TempDir()
	Write(t, dir, Files{
		"config": "[profile ci]\nregion = eu-north-1\naws_access_key_id = from-profile\naws_secret_access_key = secret",
	})
	const usual = "https://releases.s3.us-east-1.amazonaws.com/key"
	checkAccess(t, []access{
		{name: "keys", location: "s3://releases", settings: awsKeys, url: usual, authorization: "from-env/"},
		{
			name:          "region",
			location:      "s3://releases?region=eu-west-1&use_path_style=true",
			settings:      awsKeys,
			url:           "https://s3.eu-west-1.amazonaws.com/releases/key",
			authorization: "/eu-west-1/s3/",
		},
		{
			name:          "endpoint",
			location:      "s3://releases?endpoint=s3.example.com",
			settings:      awsKeys,
			url:           "https://s3.example.com/releases/key",
			authorization: "from-env/",
		},
		{
			name:          "endpoint with a host for each bucket",
			location:      "s3://releases?endpoint=http://s3.example.com&use_path_style=false",
			settings:      awsKeys,
			url:           "http://releases.s3.example.com/key",
			authorization: "from-env/",
		},
		{
			name:          "endpoint from the environment",
			location:      "s3://releases",
			settings:      slices.Concat(awsKeys, []string{"AWS_ENDPOINT_URL_S3=https://s3.example.com"}),
			url:           "https://s3.example.com/releases/key",
			authorization: "from-env/",
		},
		{
			name:          "profile",
			location:      "s3://releases?profile=ci",
			settings:      []string{"AWS_CONFIG_FILE=" + dir + "/config"},
			url:           "https://releases.s3.eu-north-1.amazonaws.com/key",
			authorization: "from-profile/",
		},
		{
			name:          "container",
			location:      "s3://releases",
			settings:      []string{"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + server.URL + "/container"},
			url:           usual,
			authorization: "from-container/",
		},
		{
			name:          "web identity",
			location:      "s3://releases",
			settings:      webIdentity(t, server),
			url:           usual,
			authorization: "from-sts/",
		},
	})
}

func webIdentity(t *testing.T, sts *httptest.Server) []string {
	dir := t.TempDir()
	Write(t, dir, Files{"token": "identity"})
	return []string{
		"AWS_REGION=us-east-1",
		"AWS_ROLE_ARN=arn:aws:iam::123456789012:role/ci",
		"AWS_WEB_IDENTITY_TOKEN_FILE=" + dir + "/token",
		"AWS_ENDPOINT_URL_STS=" + sts.URL,
	}
}

func TestMissingCredentialsAreNoMissingObject(t *testing.T) {
	for scheme, settings := range map[string][]string{"s3": webIdentity(t, issuer(t, nil)), "gs": nil} {
		t.Run(scheme, func(t *testing.T) {
			isolate(t, settings...)
			b, service := openStandIn(t, scheme+"://releases", reply("content"))
			_, err := read(t, b, "key")
			Equal(t, "it fails", err != nil, true)
			Equal(t, "status", b.Refusal(err).Status, 0)
			Equal(t, "requests", len(service.requests), 0)
		})
	}
}

func TestGoogleAccess(t *testing.T) {
	const scope = "https://www.googleapis.com/auth/cloud-platform"
	server := issuer(t, map[string]http.HandlerFunc{
		"/service": func(w http.ResponseWriter, r *http.Request) {
			claims := strings.Split(r.FormValue("assertion"), ".")[1]
			Contains(t, string(Must(base64.RawURLEncoding.DecodeString(claims))), scope)
			token("from-key")(w, r)
		},
		"/user": token("from-user"),
		"/sts": func(w http.ResponseWriter, r *http.Request) {
			Equal(t, "scope", r.FormValue("scope"), scope)
			token("for-"+r.FormValue("subject_token"))(w, r)
		},
		"/computeMetadata/v1/instance/service-accounts/default/token": token("from-metadata"),
	})
	key := x509.MarshalPKCS1PrivateKey(Must(rsa.GenerateKey(rand.Reader, 2048)))
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: key})
	dir := t.TempDir()
	Write(t, dir, Files{
		"service.json": fmt.Sprintf(`{"type": "service_account", "client_email": "ci@example.com",
			"private_key": %q, "token_uri": "%s/service"}`, keyPEM, server.URL),
		".config/gcloud/application_default_credentials.json": fmt.Sprintf(`{"type": "authorized_user",
			"client_id": "id", "refresh_token": "refresh", "token_uri": "%s/user"}`, server.URL),
		"external.json": fmt.Sprintf(`{"type": "external_account", "audience": "pool",
			"subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
			"token_url": "%s/sts", "credential_source": {"file": "%s/identity"}}`, server.URL, dir),
		"identity": "workload",
	})
	serviceAccount := "GOOGLE_APPLICATION_CREDENTIALS=" + dir + "/service.json"
	expect := func(name, origin, authorization string, settings ...string) access {
		return access{
			name:          name,
			location:      "gs://releases",
			settings:      settings,
			url:           origin + "/storage/v1/b/releases/o/key?alt=media",
			authorization: authorization,
		}
	}
	const usual = "https://storage.googleapis.com"
	checkAccess(t, []access{
		expect("service account", usual, "Bearer from-key", serviceAccount),
		expect("gcloud's login", usual, "Bearer from-user", "HOME="+dir),
		expect("workload identity", usual, "for-workload", "GOOGLE_APPLICATION_CREDENTIALS="+dir+"/external.json"),
		expect("metadata server", usual, "from-metadata", "GCE_METADATA_HOST="+server.Listener.Addr().String()),
		expect("universe", "https://storage.example.com", "from-key",
			serviceAccount, "GOOGLE_CLOUD_UNIVERSE_DOMAIN=example.com"),
		expect("mTLS endpoint", "https://storage.mtls.googleapis.com", "from-key",
			serviceAccount, "GOOGLE_API_USE_MTLS_ENDPOINT=always"),
		expect("emulator's host", "http://localhost:4443", "", serviceAccount, "STORAGE_EMULATOR_HOST=localhost:4443"),
		expect("emulator's URL", "https://localhost:4443", "", "STORAGE_EMULATOR_HOST=https://localhost:4443"),
		expect("emulator's path", "http://localhost", "", "STORAGE_EMULATOR_HOST=http://localhost/storage/v1/"),
	})
}

func TestAzureAccess(t *testing.T) {
	server := issuer(t, map[string]http.HandlerFunc{"/identity": token("from-identity")})
	key := base64.StdEncoding.EncodeToString([]byte("secret"))
	const usual = "https://acme.blob.core.windows.net/releases/key"
	checkAccess(t, []access{
		{
			name:          "connection string",
			location:      "azblob://releases",
			settings:      []string{"AZURE_STORAGE_CONNECTION_STRING=AccountName=acme;AccountKey=" + key},
			url:           usual,
			authorization: "SharedKey acme:",
		},
		{
			name:     "the URL's account beats a connection string for another",
			location: "azblob://releases?storage_account=acme",
			settings: []string{
				"AZURE_STORAGE_CONNECTION_STRING=AccountName=other;AccountKey=" + key,
				"AZURE_STORAGE_KEY=" + key,
			},
			url:           usual,
			authorization: "SharedKey acme:",
		},
		{
			name:          "a connection string for the URL's account",
			location:      "azblob://releases?storage_account=acme",
			settings:      []string{"AZURE_STORAGE_CONNECTION_STRING=AccountName=acme;AccountKey=" + key},
			url:           usual,
			authorization: "SharedKey acme:",
		},
		{
			name:          "key, with the URL's account",
			location:      "azblob://releases?storage_account=acme",
			settings:      []string{"AZURE_STORAGE_ACCOUNT=other", "AZURE_STORAGE_KEY=" + key},
			url:           usual,
			authorization: "SharedKey acme:",
		},
		{name: "SAS token", location: "azblob://releases", settings: azureSAS, url: usual + "?sig=secret"},
		{
			name:     "default credential",
			location: "azblob://releases?storage_account=acme",
			settings: []string{
				"AZURE_TOKEN_CREDENTIALS=ManagedIdentityCredential", // so that no other is tried
				"IDENTITY_ENDPOINT=" + server.URL + "/identity",
				"IDENTITY_HEADER=secret",
			},
			url:           usual,
			authorization: "Bearer from-identity",
		},
	})
}
