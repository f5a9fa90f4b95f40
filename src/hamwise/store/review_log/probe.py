"""The message that `hamwise doctor` sends through each listener, and the review log leaves out."""

HEADERS = {
    "From": "doctor@hamwise.invalid",
    "Subject": "A check by hamwise doctor",
    "Message-ID": "<doctor@hamwise.invalid>",
}
TEXT = "This message goes to the filter and no further."
