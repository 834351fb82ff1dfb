import signal

import kombu
import pytest
import redis

from triage.pipeline.redis_slots import free_slots_whatever_redis_answers


@pytest.mark.parametrize("answer", ["ack", "reject", "requeue"])
def test_an_answer_that_redis_is_too_slow_for_still_frees_its_slot(redis_server, answer):
    free_slots_whatever_redis_answers()
    with kombu.Connection(redis_server.url, transport_options={"socket_timeout": 1}) as connection:
        queue = connection.SimpleQueue("triage")
        queue.consumer.qos(prefetch_count=1)
        queue.put("a report")
        message = queue.get_nowait()
        assert not queue.channel.qos.can_consume()
        redis_server.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(redis.TimeoutError):
                getattr(message, answer)()
        finally:
            redis_server.process.send_signal(signal.SIGCONT)
        assert queue.channel.qos.can_consume()
