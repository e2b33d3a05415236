"""The way from clients to replicas: fronts, gateways and firewalls.

A request that has not been sent yet goes to another replica or host. One that has is too large to replay, so it fails
with a status that the OpenAI SDK and `ocrfleet ocr` retry. A streamed reply breaks off. What clients get:

- An engine crashes: 500 or 502 for what it had in flight.
- A replica misreads: 502 for what it had in flight.
- A host's last replica goes either way: Also 503 for what gateways send there until their next poll, and a failure for
  what waited in that host's queue.
- A host goes silent: 502 for what it had in flight, after about 35 s. The gateway's `ocrfleet-watch.service` sees to
  that. A host that still answers is never cut off, however slow its page.
- No sound replica is left: 503, after a second. A front says whether misreading is the reason; a gateway lists the
  possible ones.

With HAProxy 2.2 on a gateway, requests wait at the fronts and not in one common queue. A host that loses power and is
back within 30 s can then hold its requests for their full 30 minutes. Later versions are set to notice within 10 s of
its return, which is untested.

A reply names its source in the header `x-ocrfleet-served-by`, such as `front/3` from a front or `9f86d081884c/3` from a
gateway: a digest of the host's entry, and the device. Send that value back as `x-ocrfleet-avoid` to have a bad reply
read again elsewhere, as `ocrfleet ocr` does.

- A gateway draws lots among its other hosts that offer a replica, and a front among its other ready replicas. The
  request waits in that one's queue, and moves on if it leaves.
- With no other, or with a value that names nothing, the request is balanced as usual.
- On a pipeline's port, the value names the pipeline's replica. Its blocks go to the VLM's replicas as usual.
- In a pool of several hosts, the gateway's metrics show a backend `ready-DIGEST` for each. These carry no requests.
"""
