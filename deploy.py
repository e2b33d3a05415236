"""pyinfra inventories/atlas.py deploy.py"""

from ocrfleet.roles import base, cleanup, gateway, preflight, runtime, service, weights

preflight.check()

# Everything is staged on every host before anything that serves is touched.
base.prepare()
runtime.build()
weights.place()
service.stage()

service.roll_out()
gateway.route()
cleanup.finish()
