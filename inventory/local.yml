# This machine: ansible-playbook -i inventory/local.yml setup.yml
all:
  hosts:
    localhost:
      ansible_connection: local
