package ingest_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"windrow/internal/testbed"
	"windrow/schemas"
)

// selfSigned writes one PEM file that serves as authority, certificate and key, on both sides.
func selfSigned(t *testing.T) string {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// securedTopic is on a listener that wants a client certificate, and the user ann with password s3cret.
func securedTopic(t *testing.T) (*testbed.Topic, schemas.TLS) {
	t.Helper()
	broker, both := os.Getenv("WINDROW_TEST_KAFKA_SECURE"), os.Getenv("WINDROW_TEST_KAFKA_PEM")
	if broker == "" {
		both = selfSigned(t)
	}
	files := schemas.TLS{CAFile: both, CertFile: both, KeyFile: both}
	client, err := files.Config()
	require.NoError(t, err)
	if broker == "" {
		certificate, err := tls.LoadX509KeyPair(both, both)
		require.NoError(t, err)
		cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.EnableSASL(),
			kfake.Superuser("PLAIN", "ann", "s3cret"), kfake.Superuser("SCRAM-SHA-256", "ann", "s3cret"), kfake.Superuser("SCRAM-SHA-512", "ann", "s3cret"),
			kfake.TLS(&tls.Config{Certificates: []tls.Certificate{certificate}, ClientCAs: client.RootCAs, ClientAuth: tls.RequireAndVerifyClientCert}))
		require.NoError(t, err)
		t.Cleanup(cluster.Close)
		broker = cluster.ListenAddrs()[0]
	}
	return testbed.NewTopicAt(t, broker, 2, kgo.DialTLSConfig(client), kgo.SASL(plain.Auth{User: "ann", Pass: "s3cret"}.AsMechanism())), files
}

func (b *bed) runWith(files *schemas.TLS, login *schemas.SASL) error {
	return b.consumerOf(schemas.Kafka{Brokers: []string{b.Broker}, TLS: files, SASL: login}, "").Run(b.t.Context())
}

func TestKafkaMutualTLSAndPasswords(t *testing.T) {
	t.Parallel()
	topic, files := securedTopic(t)
	b := newBed(t, topic, "{}")
	for i, mechanism := range []schemas.Mechanism{schemas.Plain, schemas.Scram256, schemas.Scram512} {
		b.Send(int32(i%2), events(1, 1)...)
		require.NoError(t, b.runWith(&files, &schemas.SASL{Mechanism: mechanism, User: "ann", Password: "s3cret"}))
		assert.Equal(t, i+1, b.staged()[0])
	}
}

func TestKafkaRefusedConnectionsSayWhatToCheck(t *testing.T) {
	t.Parallel()
	topic, files := securedTopic(t)
	b := newBed(t, topic, "{}")
	login := func(password string) *schemas.SASL {
		return &schemas.SASL{Mechanism: schemas.Scram512, User: "ann", Password: password}
	}
	for _, test := range []struct {
		files *schemas.TLS
		login *schemas.SASL
		want  string
	}{
		{&files, login("s3cret-but-wrong"), "kafka.sasl"},
		{&files, nil, "kafka.sasl"},
		{nil, nil, "kafka.tls"},
		{&schemas.TLS{CAFile: files.CAFile}, login("s3cret"), "tls"},
		{&schemas.TLS{}, login("s3cret"), "certificate signed by unknown authority"},
	} {
		err := b.runWith(test.files, test.login)
		if assert.ErrorContains(t, err, test.want) {
			assert.NotContains(t, err.Error(), "s3cret")
		}
	}
}

// Apache Kafka's own validator for tests takes unsigned tokens.
func unsignedToken(lifetime time.Duration) string {
	part := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) + "." }
	return part(`{"alg":"none"}`) + part(fmt.Sprintf(`{"sub":"ann","exp":%d}`, time.Now().Add(lifetime).Unix()))
}

func TestKafkaOAuthBearer(t *testing.T) {
	if os.Getenv("WINDROW_TEST_KAFKA_SECURE") == "" {
		t.Skip("the in-process broker has no OAUTHBEARER; `make test-kafka` runs this")
	}
	t.Parallel()
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, secret, _ := request.BasicAuth(); secret != "s3cret" || request.FormValue("scope") != "read" {
			http.Error(w, request.Form.Encode(), http.StatusUnauthorized)
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600}`, unsignedToken(time.Hour))
	}))
	defer issuer.Close()
	topic, files := securedTopic(t)
	b := newBed(t, topic, "{}")
	client := func(secret string) *schemas.SASL {
		return &schemas.SASL{Mechanism: schemas.OAuthBearer, TokenURL: issuer.URL, User: "ann", Password: secret, Scopes: []string{"read"}}
	}
	fromFile := func(lifetime time.Duration) *schemas.SASL {
		return &schemas.SASL{Mechanism: schemas.OAuthBearer, TokenFile: writeFile(t, unsignedToken(lifetime)+"\n"), Extensions: map[string]string{"pool": "a"}}
	}
	for i, login := range []*schemas.SASL{client("s3cret"), fromFile(time.Hour)} {
		b.Send(0, events(1, 1)...)
		require.NoError(t, b.runWith(&files, login))
		assert.Equal(t, i+1, b.staged()[0])
	}
	require.ErrorContains(t, b.runWith(&files, fromFile(-time.Hour)), "refused the login")
	err := b.runWith(&files, client("s3cret-but-wrong"))
	require.ErrorContains(t, err, "token_url answered 401")
	assert.NotContains(t, err.Error(), "s3cret")
}
