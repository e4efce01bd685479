package engine

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLatestAnswersWithTheLastWhileTheNextIsMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l latest[*View]
		made := 0
		l.begin = func() {
			made++
			time.AfterFunc(time.Second, func() { l.set(&View{At: time.Now()}, nil, time.Now().Add(time.Minute)) })
		}
		get := func(patience time.Duration) *View {
			view, err := l.get(t.Context(), patience)
			require.NoError(t, err)
			return view
		}
		first := get(0)
		require.NotNil(t, first)
		assert.Same(t, first, get(time.Hour))

		time.Sleep(time.Hour)
		assert.Equal(t, 1, made, "nothing is made unasked")
		assert.Same(t, first, get(time.Millisecond))
		assert.Same(t, first, get(time.Millisecond))
		assert.NotSame(t, first, get(time.Hour))
		assert.Equal(t, 2, made)

		assert.False(t, l.dropUnasked(time.Hour))
		time.Sleep(time.Hour)
		assert.True(t, l.dropUnasked(time.Hour))
		assert.Nil(t, l.value)
		assert.NotNil(t, get(0), "it is waited for like the first")
	})
}
