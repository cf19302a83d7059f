"""The forms that change things. Each names its operations; `flow` previews and applies them."""
