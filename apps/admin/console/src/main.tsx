import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { queries } from './api/hooks.js';
import { App } from './app.js';
import './styles/base.css';
import './styles/layout.css';
import './styles/parts.css';

// Or a held Enter would press a button, and then confirm the dialog that it opens.
document.addEventListener('keydown', (event) => {
  if (
    event.repeat &&
    event.key === 'Enter' &&
    !(event.target instanceof Element && event.target.closest('textarea, [contenteditable]'))
  )
    event.preventDefault();
});

const root = document.querySelector('#root');
if (root) {
  createRoot(root).render(
    <QueryClientProvider client={queries}>
      <App />
    </QueryClientProvider>,
  );
}
