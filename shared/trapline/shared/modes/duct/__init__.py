"""The cricket duct: passages by direction and sex, at five frames a second."""
