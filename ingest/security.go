package ingest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"windrow/schemas"
)

// secure returns a cluster's encryption and login, each nil if it has none.
func secure(config schemas.Kafka) (encryption *tls.Config, login sasl.Mechanism, err error) {
	if config.TLS != nil {
		if encryption, err = config.TLS.Config(); err != nil {
			return nil, nil, err
		}
	}
	switch s := config.SASL; {
	case s == nil:
	case s.Mechanism == schemas.Plain:
		login = plain.Mechanism{Username: s.User, Password: s.Password}
	case s.Mechanism == schemas.OAuthBearer:
		login = bearer{tokenSource(s), s.Extensions}
	default:
		algorithm := map[schemas.Mechanism]scram.Algorithm{schemas.Scram256: scram.SHA256, schemas.Scram512: scram.SHA512}[s.Mechanism]
		if login, err = scram.Mechanism(algorithm, s.User, s.Password); err != nil { // The error quotes the password.
			return nil, nil, &schemas.Error{Message: "kafka.sasl: the user or the password has a character that SCRAM forbids"}
		}
	}
	return encryption, login, nil
}

// tokenSource returns a function that gives a token that has not expired.
func tokenSource(s *schemas.SASL) func() (string, error) {
	if s.TokenFile != "" {
		return func() (string, error) {
			token, err := os.ReadFile(s.TokenFile)
			return strings.TrimSpace(string(token)), err
		}
	}
	client := clientcredentials.Config{ClientID: s.User, ClientSecret: s.Password, TokenURL: s.TokenURL, Scopes: s.Scopes}
	tokens := client.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: dialTimeout}))
	return func() (string, error) {
		token, err := tokens.Token()
		if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // Its text holds the whole reply, which may echo the request.
			return "", fmt.Errorf("token_url answered %s %s", refused.Response.Status, refused.ErrorCode)
		} else if err != nil {
			return "", err
		}
		return token.AccessToken, nil
	}
}

// bearer is OAUTHBEARER, which kafka-go lacks, with franz-go's message.
type bearer struct {
	token      func() (string, error)
	extensions map[string]string
}

func (bearer) Name() string { return "OAUTHBEARER" }

func (b bearer) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	token, err := b.token()
	if err != nil {
		return nil, nil, fmt.Errorf("getting a token: %w", err)
	}
	_, message, err := oauth.Auth{Token: token, Extensions: b.extensions}.AsMechanism().Authenticate(ctx, "")
	return b, message, err
}

func (bearer) Next(_ context.Context, complaint []byte) (done bool, response []byte, err error) {
	if len(complaint) > 0 {
		return false, nil, fmt.Errorf("%w: %s", kafka.SASLAuthenticationFailed, complaint)
	}
	return true, nil, nil
}

// explain says what to check, as a broker that wants another kind of connection only hangs up.
func (c *Cluster) explain(err error) error {
	switch {
	case errors.Is(err, kafka.SASLAuthenticationFailed):
		return fmt.Errorf("the broker at %s refused the login; check kafka.sasl", c.address)
	case errors.Is(err, kafka.UnsupportedSASLMechanism), errors.Is(err, kafka.IllegalSASLState):
		return fmt.Errorf("the broker at %s does not take a login by %s; check kafka.sasl", c.address, c.transport.SASL.Name())
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return fmt.Errorf("the broker at %s hung up (%w); if it always does, check kafka.tls and kafka.sasl", c.address, err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no Kafka broker answered at %s: %w", c.address, err)
	default:
		return fmt.Errorf("cannot reach Kafka at %s: %w", c.address, err)
	}
}
