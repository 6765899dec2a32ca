"""Importing this lets any Brian2 script run on triloop's engine, after `set_device("triloop")`."""

from brian2.devices.device import all_devices

from triloop.engine.device.brian_device import TriloopDevice

all_devices["triloop"] = TriloopDevice()
