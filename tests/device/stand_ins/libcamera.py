"""The one name that the firmware takes from libcamera."""


class ColorSpace:
    @staticmethod
    def Smpte170m():
        return "SMPTE170M"
