"""Requests, responses and faults, in the forms of [MS-WSMV] and of the recorded servers."""

import re
import uuid
from xml.etree import ElementTree

SHELL = "http://schemas.microsoft.com/wbem/wsman/1/windows/shell"
CONFIG = "http://schemas.microsoft.com/wbem/wsman/1/config"
_ADDRESSING = "http://schemas.xmlsoap.org/ws/2004/08/addressing"
_DMTF = "http://schemas.dmtf.org/wbem/wsman/1"

# name: who is to blame, the subcode, the Windows code, and the reason
FAULTS = {
    "timed out": ("Receiver", "TimedOut", 2150858793, "The operation did not complete in OperationTimeout."),
    "unknown id": ("Sender", "InvalidSelectors", 2150858843, "The shell or command was not found."),
    "no program": ("Receiver", "InternalError", 2147942402, "The system cannot find the file specified."),
    "bad parameter": ("Sender", "InvalidParameter", 87, "The parameter is incorrect."),
    "busy": ("Receiver", "InternalError", 170, "The requested resource is in use."),
    "pipe closed": ("Receiver", "InternalError", 232, "The pipe is being closed."),
    "denied": ("Sender", "AccessDenied", 5, "Access is denied."),
    "shell quota": ("Receiver", "QuotaLimit", 0x803381A5, "This user has too many concurrent shells."),
    "operation quota": (
        "Receiver",
        "QuotaLimit",
        0x803381A6,
        "This user has too many concurrent operations.",
    ),
    "too large": ("Sender", "EncodingLimit", 0x80338111, "The envelope size is above MaxEnvelopeSizekb."),
}


class FaultError(Exception):
    def body(self):
        blame, subcode, code, reason = FAULTS[self.args[0]]
        return (
            f"<s:Fault><s:Code><s:Value>s:{blame}</s:Value>"
            f"<s:Subcode><s:Value>w:{subcode}</s:Value></s:Subcode></s:Code>"
            f'<s:Reason><s:Text xml:lang="en-US">{reason} </s:Text></s:Reason><s:Detail>'
            '<f:WSManFault xmlns:f="http://schemas.microsoft.com/wbem/wsman/1/wsmanfault"'
            f' Code="{code}" Machine="127.0.0.1"><f:Message>{reason} </f:Message></f:WSManFault>'
            "</s:Detail></s:Fault>"
        )


class Request:
    def __init__(self, message):
        root = ElementTree.fromstring(message)
        header = root.find("{http://www.w3.org/2003/05/soap-envelope}Header")
        self.body = root.find("{http://www.w3.org/2003/05/soap-envelope}Body")
        self.uri = header.findtext(f"{{{_ADDRESSING}}}Action")
        self.action = self.uri.rpartition("/")[2]
        self.id = header.findtext(f"{{{_ADDRESSING}}}MessageID")
        self.resource = header.findtext(f"{{{_DMTF}/wsman.xsd}}ResourceURI")
        self.envelope = int(header.findtext(f"{{{_DMTF}/wsman.xsd}}MaxEnvelopeSize"))
        self.shell = header.findtext(".//{*}Selector[@Name='ShellId']")
        self.options = {option.get("Name"): option.text.upper() for option in header.iterfind(".//{*}Option")}
        self.seconds = seconds(header.findtext(f"{{{_DMTF}/wsman.xsd}}OperationTimeout", "PT60S"))

    def find(self, name):
        return self.body.find(f".//{{{SHELL}}}{name}")

    def text(self, name, default=None):
        return self.body.findtext(f".//{{{SHELL}}}{name}", default)

    def answer(self, body, fault=False):
        action = f"{_DMTF}/wsman/fault" if fault else f"{self.uri}Response"
        return (
            '<s:Envelope xml:lang="en-US" xmlns:s="http://www.w3.org/2003/05/soap-envelope"'
            f' xmlns:a="{_ADDRESSING}" xmlns:x="http://schemas.xmlsoap.org/ws/2004/09/transfer"'
            f' xmlns:w="{_DMTF}/wsman.xsd" xmlns:rsp="{SHELL}"><s:Header><a:Action>{action}</a:Action>'
            f"<a:MessageID>uuid:{new_id()}</a:MessageID><a:To>{_ADDRESSING}/role/anonymous</a:To>"
            f"<a:RelatesTo>{self.id}</a:RelatesTo></s:Header><s:Body>{body}</s:Body></s:Envelope>"
        ).encode()


def seconds(duration):
    parts = re.fullmatch(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?", duration).groups(0)
    return sum(float(part) * unit for part, unit in zip(parts, (3600, 60, 1), strict=True))


def new_id():
    return str(uuid.uuid4()).upper()
