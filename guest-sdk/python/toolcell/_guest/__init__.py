"""The half of the SDK that runs only inside a component."""
